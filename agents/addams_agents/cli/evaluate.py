"""`addams evaluate`."""

import json
from typing import Any

import click

from addams_agents.cli.options import GameCommand, given, match_options
from addams_agents.cli.progress import progress_bar


@click.command(cls=GameCommand)
@click.argument("game")
@click.argument("name")
@click.option("--against", default="random", show_default=True, help="The other seats' policy.")
@click.option(
    "--unseen",
    multiple=True,
    metavar="BOARDS",
    help="Also play on these boards, and print how much lower the score is there. Give a "
    "benchmark set, or repeat the option for several files.",
)
@click.option(
    "--until-decided",
    is_flag=True,
    help="Stop as soon as the policy is shown to be better or worse. --games is then only a "
    "limit, and --chunk-games has no effect.",
)
@match_options
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def evaluate(
    game: str,
    name: str,
    unseen: tuple[str, ...],
    as_json: bool,
    options: dict[str, Any],
    **settings: Any,
) -> None:
    """Measure one policy against another.

    The policy NAME takes one seat, and copies of --against take the others. A win scores 1. A game
    that reaches --max-cycles is a draw, and scores 1 / players. To cancel luck, the same cards and
    spins are played once from every seat.
    """
    import addams_env
    from addams_agents import evaluate, generalisation_gap
    from addams_agents.arena.tally import Estimate
    from addams_agents.arena.wording import percent, points

    games = [addams_env.game(game, **options)]
    if unseen:
        games.append(_on_boards(games[0], list(unseen) if len(unseen) > 1 else unseen[0]))
    with progress_bar() as progress:
        result, *others = (evaluate(g, name, progress=progress, **given(settings)) for g in games)
    data, lines = result.to_dict(), result.lines()
    for other in others:
        gap = generalisation_gap(result, other)
        data |= {"unseen": other.to_dict(), "gap": gap._asdict()}
        in_points = points(Estimate(*(100 * part for part in gap)))
        lines += [
            f"On the unseen boards it scores {percent(other.score_estimate)}",
            f"  games    {other.counts_line}",
            f"  boards   {other.boards_line}",
            f"  gap      {in_points} points: the seen boards' score less the unseen boards'",
        ]
    click.echo(json.dumps(data) if as_json else "\n".join(lines))


def _on_boards(game: Any, boards: str | list[str]) -> Any:
    """The same game, with these in the option that lists its boards."""
    import addams_env
    from addams_agents.arena.evaluation import require_unseen

    if not game.boards:
        example = "--observation general --edition train-v1:50 --unseen test-v1"
        raise addams_env.AddamsError(f"--unseen needs a game on several boards, as in {example}")
    option = next(name for name, value in game.options.items() if value is game.boards)
    other = addams_env.game(game, **{option: boards})
    if not other.boards:
        raise addams_env.AddamsError("--unseen needs several boards, and names only one")
    require_unseen(map(str, game.boards), map(str, other.boards))
    return other
