"""Draws the docs' pictures of the games again: `make pictures`. Each shows a real, seeded game."""

from collections.abc import Callable, Iterator
from pathlib import Path

from matplotlib.figure import Figure

import addams_env
from addams_agents import survey, tournament
from addams_agents.arena.report import PLOTS
from addams_agents.recording import record_games
from addams_agents.stats.plots import save_plot
from addams_env import records
from addams_env.games.reunion.drawing import board_picture
from addams_env.rendering import watching
from addams_env.rendering.frames import frame, save_png
from addams_env.rendering.gif import save_gif
from addams_env.rendering.scene import Scene

HERE = Path(__file__).parent
GIF_LIMIT = 2_000_000  # bytes


def fresh(name: str) -> Path:
    (HERE / name).unlink(missing_ok=True)
    return HERE / name


def films(game: addams_env.Game, names: list[str], viewer: int | None) -> Iterator[list[Scene]]:
    for record in record_games(game, names * (game.players // 2), games=200):
        yield list(watching.film(records.replay(record, events=True), viewer, record.policies))


def still(name: str, game: addams_env.Game, viewer: int, is_wanted: Callable) -> None:
    candidates = films(game, ["heuristic-v1", "random-v1"], viewer)
    scene = next(s for film in candidates for s in film if is_wanted(s.view))
    save_png(fresh(name), frame(game, scene))


def is_close_race(view) -> bool:
    racers = [seat for seat in view.seats if seat.race_steps]
    has_news = any(view.guest_pile[:8]) and any(seat.has_food for seat in view.seats)
    return len(racers) == 2 and has_news and view.asked is not None


def is_early_battle(view) -> bool:
    me = view.seats[0]
    return len(me.played) == 5 and 4 < view.duels < 12 and me.chosen is not None


def is_short_and_lively(film: list[Scene]) -> bool:
    has_race = any(seat.race_steps for scene in film for seat in scene.view.seats)
    return 45 <= len(film) <= 65 and has_race


def draw_results() -> None:
    save_plot(fresh("stats_card_game.png"), survey("card_game", games=100_000))
    found = survey("family_reunion", "heuristic", games=200_000)
    save_plot(fresh("stats_family_reunion.png"), found)

    field = {"quick search": "search@32", "heuristic": "heuristic", "random": "random"}
    standings = tournament("family_reunion", field, games=2000)
    figure = Figure((12, 6.4), layout="constrained")
    for axes, (title, plot) in zip(figure.subplots(2, 2).flat, PLOTS.items(), strict=True):
        plot(axes, standings)
        axes.set_title(title, loc="left", fontweight="bold")
    figure.savefig(fresh("arena-report.png"))


if __name__ == "__main__":
    reunion = addams_env.game("family_reunion")
    still("family_reunion.png", reunion, 0, is_close_race)
    still("card_game.png", addams_env.game("card_game_hand"), 0, is_early_battle)

    film = next(filter(is_short_and_lively, films(reunion, ["champion-v1", "heuristic-v1"], None)))
    # The GIF opens on the first spin, since a table with no movers makes a dull cover.
    save_gif(fresh("game.gif"), (frame(reunion, s) for s in film if s.view.spins), fps=1.25)
    assert (HERE / "game.gif").stat().st_size < GIF_LIMIT

    crypt = addams_env.load_edition(HERE.parents[1] / "configs/midnight_crypt.toml")
    save_png(fresh("midnight_crypt.png"), board_picture(crypt))
    draw_results()
