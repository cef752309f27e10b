"""Options that several commands share. Each is None unless it is given."""

import shlex
import tomllib
from collections.abc import Callable
from typing import Any

import click

Command = Callable[..., None]
Decorator = Callable[[Command], Command]


def given(settings: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if value is not None}


def as_policy_name(path: str) -> str:
    """How to type a saved policy's path, which a shipped policy's name may hide."""
    from addams_agents.policies.loader import is_shipped

    return shlex.quote(f"./{path}" if is_shipped(path) else path)


def _all_of(*options: Decorator) -> Decorator:
    def add(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return add


class _GameFlag(click.Option):
    """A game's option, and not the command's own."""


class GameCommand(click.Command):
    """Takes every game's options, and passes those that were given as the dict `options`.

    They are looked up only when this command is used, since that imports the games.
    """

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        from addams_env import catalog

        known = {param.name for param in self.params}
        self.params += [
            _flag(*option) for option in catalog.all_options().items() if option[0] not in known
        ]
        return super().get_params(ctx)

    def invoke(self, ctx: click.Context) -> Any:
        names = [str(param.name) for param in self.params if isinstance(param, _GameFlag)]
        ctx.params["options"] = given({name: ctx.params.pop(name) for name in names})
        return super().invoke(ctx)


def _flag(name: str, games: dict[str, Any]) -> click.Option:
    """`games` holds the option's declaration in each game that has it."""
    from addams_env.catalog import REGISTERED
    from addams_env.options import FILE, describe_values

    uses: dict[str, list[str]] = {}
    for game, declared in games.items():
        uses.setdefault(describe_values(declared), []).append(game)
    descriptions = dict.fromkeys(declared.description or "" for declared in games.values())
    ranges = (f"In {', '.join(names)}: {values}." for values, names in uses.items())
    if len(uses) == 1 and len(games) == len(REGISTERED):
        ranges = (f"{values.capitalize()}." for values in uses)
    meaning = " ".join([*descriptions, *ranges])
    flag, types = name.replace("_", "-"), {declared.annotation for declared in games.values()}
    if types == {bool}:
        return _GameFlag([f"--{flag}/--no-{flag}"], default=None, help=meaning)
    if any(FILE in declared.metadata for declared in games.values()):
        return _GameFlag([f"--{flag}"], multiple=True, callback=_one_or_list, help=meaning)
    return _GameFlag([f"--{flag}"], type=int if types == {int} else str, help=meaning)


def _one_or_list(_context: click.Context, _flag: click.Parameter, files: tuple[str, ...]) -> Any:
    return list(files) if len(files) > 1 else next(iter(files), None)


match_options = _all_of(
    click.option(
        "--games",
        type=int,
        help="Games in each match. Default: 10,000. With --precision, it is only a limit.",
    ),
    click.option(
        "--precision", type=float, help="Play until each score is known to within this much."
    ),
    click.option("--seed", type=int, help="Decides the deals and random choices. Default: 0."),
    click.option(
        "--adjust-luck/--no-adjust-luck",
        default=None,
        help="Subtract the luck of Family Reunion's spins from the scores. This is the default, "
        "except for over 100,000 games between random and heuristic.",
    ),
    click.option(
        "--deterministic", is_flag=True, default=None, help="Networks play their likeliest action."
    ),
    click.option(
        "--chunk-games",
        type=int,
        help="How many games to play at once. The default is 8192, or 256 with a policy of your "
        "own, or 64 with a search.",
    ),
    click.option(
        "--threads", type=int, help="Cores to use. Default: all. It never changes the results."
    ),
)


training_options = _all_of(
    click.option("--minutes", type=float, help="How long to train. Default: 10."),
    click.option("--steps", type=int, help="Train on this many decisions, in place of --minutes."),
    click.option(
        "--config",
        type=click.Path(dir_okay=False),
        help="A recipe: a TOML file of training settings.",
    ),
    click.option("--seed", type=int, help="Decides the deals and the first weights. Default: 0."),
    click.option("--device", help="Where the network learns, such as cuda. Default: cpu."),
    click.option("--threads", type=int, help="Cores to use. Default: all, up to 4."),
    click.option("--init", metavar="NAME", help="Start from a run, a weights file or champion."),
)

learning_options = _all_of(
    click.option(
        "--opponents",
        multiple=True,
        callback=lambda _context, _option, names: list(names) or None,
        help="Who plays the other seats: self-play (the default), snapshots or a policy's NAME. "
        "For a mix, repeat the option with NAME=WEIGHT.",
    ),
    click.option(
        "--learner",
        help="The algorithm: ppo (the default), imitation, expert-iteration, search or "
        "module:attribute.",
    ),
    click.option(
        "--clues", is_flag=True, default=None, help="Give the network hand-made features as inputs."
    ),
    click.option(
        "--heuristic",
        is_flag=True,
        default=None,
        help="Give the heuristic half of the other seats.",
    ),
    click.option(
        "--set",
        "changes",
        multiple=True,
        metavar="KEY=VALUE",
        callback=lambda _context, _option, changes: list(changes) or None,
        help="Change any setting, as in ppo.pull=0. You may repeat this option.",
    ),
)


def recipe_from(path: str | None, settings: dict[str, Any]) -> Any:
    """The `Config` of a recipe's file, with the `learning_options` and `training_options` given."""
    from addams_agents.training.config import load_config

    settings = dict(settings)
    changes = ["network.inputs=clues-v1"] * bool(settings.pop("clues", None))
    has_heuristic = settings.pop("heuristic", None)
    for change in changes + settings.pop("changes", []):
        _set(settings, change)
    config = load_config(path, **settings)
    if not has_heuristic:
        return config
    weights = config.opponent_weights
    others = {name: weights[name] for name in weights if name not in ("heuristic", "heuristic-v1")}
    half = {"heuristic": sum(others.values()) or 1}
    return config.model_copy(update={"opponents": others | half})


def _set(settings: dict[str, Any], change: str) -> None:
    """A value is read as in TOML, or else as text."""
    key, equals, text = change.partition("=")
    *tables, last = key.strip().split(".")
    for name in tables:
        if not isinstance(settings := settings.setdefault(name, {}), dict):
            raise click.UsageError(f"--set {key}: {name} is already given, and not as a table")
    if not (equals and last) or last == "path":
        raise click.UsageError(f"--set takes a recipe's KEY=VALUE, not {change!r}")
    try:
        settings[last] = tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        settings[last] = text.strip()
