"""A finished tournament is never replaced in silence, nor rated as it once was."""

import csv
import json
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

import addams_env
from addams_agents import evaluate, load_policy, tournament
from addams_agents.arena import rules
from addams_agents.cli import main
from addams_env import AddamsError

pytestmark = pytest.mark.usefixtures("no_plots")
DATA = Path(__file__).parents[1] / "data"
FIELD = ["heuristic", "random"]
DRAWISH = addams_env.game("card_game_hand", players=3, deck="2-2-2-1", hand_size=2, max_cycles=6)
FORMAT_2 = {"mixed": True, "games": 24, "chunk_games": 15}


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*.*")}


def test_a_folder_of_format_1_gives_its_results_or_else_is_played_again(tmp_path):
    out = shutil.copytree(DATA / "tournament-v1", tmp_path / "out")
    before, stored = contents(out), json.loads((out / "results.json").read_text())
    command = f"tournament card_game_pickup heuristic random --games 8 --out {out}"
    text = CliRunner().invoke(main, command).stdout
    assert "Reused 8 saved games" in text and "counted again" in text
    printed = json.loads(CliRunner().invoke(main, f"{command} --json").stdout)
    then, now = (each["matches"]["heuristic"]["random"] for each in (stored, printed))
    assert then == {key: now[key] for key in then}
    assert (now["score"], printed["settings"]) == (then["win_rate"], stored["settings"])
    assert "another run" in CliRunner().invoke(main, f"{command} --seed 1").stderr
    assert contents(out) == before
    (out / "results.json").unlink()
    assert "No saved play was reused" in CliRunner().invoke(main, command).stdout


def test_a_folder_of_format_2_is_rated_by_score_and_left_as_it_is(tmp_path):
    out = shutil.copytree(DATA / "tournament-v2", tmp_path / "out")
    before, opened = contents(out), tournament(DRAWISH, FIELD, out=out, **FORMAT_2)
    fresh = tournament(DRAWISH, FIELD, **FORMAT_2)
    for figures in "ratings", "differences", "win_matrix", "equilibrium", "matches", "mixed":
        assert getattr(opened, figures) == getattr(fresh, figures)
    assert opened.lengths == fresh.lengths and contents(out) == before
    with (out / "deals.csv").open() as file:
        deals = list(csv.DictReader(file))
    for name, against, result in opened.results():
        own = [row for row in deals if (row["policy"], row["against"]) == (name, against or "")]
        scores = [int(r["wins"]) / int(r["seats"]) / 3 + int(r["truncated"]) / 9 for r in own]
        assert result.score == pytest.approx(sum(scores) / len(scores)) != result.win_rate

    next(out.rglob("1-*.safetensors")).unlink()
    with pytest.raises(AddamsError, match="can't be rated again"):
        tournament(DRAWISH, FIELD, out=out, **FORMAT_2)
    (out / "results.json").unlink()  # as if it had been stopped
    assert tournament(DRAWISH, FIELD, out=out, **FORMAT_2) == fresh


@pytest.mark.parametrize("change", ["upgrade", "engine"])
def test_results_outlast_a_change_that_leaves_the_rules_alone(change, tmp_path, monkeypatch):
    first = tournament(DRAWISH, FIELD, out=tmp_path, **FORMAT_2)
    if change == "upgrade":
        monkeypatch.setattr("importlib.metadata.version", lambda name: "99")
    else:  # any edit of the engine's files changes what the chunks are filed under
        for folder in list((tmp_path / "chunks").iterdir()):
            folder.rename(folder.with_name(folder.name[::-1]))
    before = contents(tmp_path)
    assert tournament(DRAWISH, FIELD, out=tmp_path, **FORMAT_2) == first
    assert contents(tmp_path) == before


def test_results_are_refused_once_the_game_plays_otherwise(tmp_path, monkeypatch):
    tournament("card_game", FIELD, games=4, out=tmp_path)
    before, kind = contents(tmp_path), type(addams_env.game("card_game"))
    settings = kind.settings
    monkeypatch.setattr(kind, "settings", lambda game: settings(game) | {"pickup": 1})
    monkeypatch.setattr(
        "addams_agents.arena.tournament.rules_digest", rules.rules_digest.__wrapped__
    )
    with pytest.raises(AddamsError, match="other rules of card_game"):
        tournament(kind(), FIELD, games=4, out=tmp_path)
    assert contents(tmp_path) == before


def test_the_digest_follows_an_authors_code_but_not_its_comments(tmp_path, monkeypatch):
    game, path, digests = addams_env.game("card_game"), tmp_path / "mine.py", []
    for code in "def act(play):\n  pass", "def act(play):  # why\n  pass", "def act(play):\n  1":
        path.write_text(code)
        exec(compile(code, path, "exec"), defined := {})
        monkeypatch.setattr(type(game), "never_called", defined["act"], raising=False)
        monkeypatch.setattr(rules, "REPLACEABLE", {"never_called"})
        digests.append(rules.rules_digest.__wrapped__(game))
    assert digests[0] == digests[1] != digests[2]


def test_the_digest_of_a_shipped_game_stays_the_same():
    """Or every stored tournament of it is refused."""
    names = "card_game_hand", "family_reunion"
    digests = [rules.rules_digest(addams_env.game(name)) for name in names]
    assert digests == ["c5411de2d5642396", "a2e0593699df43a2"]


def test_every_output_names_the_weights_file(tmp_path):
    game, best = addams_env.game("family_reunion", players=2), tmp_path / "run/best.safetensors"
    load_policy("champion-v1", game).save(best)
    result = evaluate(game, best.parent, games=4, adjust_luck=False)
    assert (result.to_dict()["policy"]["weights"], result.against["weights"]) == (str(best), None)
    command = f"tournament family_reunion mine={best.parent} random --players 2 --games 4"
    printed = CliRunner().invoke(main, f"{command} --no-adjust-luck --out {tmp_path / 't'}").stdout
    files = (tmp_path / "t" / name for name in ("results.csv", "results.json", "report.html"))
    for text in repr(result), "".join(result.lines()), printed, *(f.read_text() for f in files):
        assert best.name in text
