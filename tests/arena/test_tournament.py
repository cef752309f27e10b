import base64
import csv
import functools
import json
import math
import re
import shutil
import sys
import types
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from arena_policies import CALLS, first_legal, slipping
from click.testing import CliRunner

import addams_env
from addams_agents import load_policy, tournament
from addams_agents.cli import main
from addams_agents.policies.network import Network
from addams_env import AddamsError

pytestmark = pytest.mark.usefixtures("no_plots")
REUNION = addams_env.game("family_reunion", players=2)
FIRST = "arena_policies:first_legal"
SMALL = {"games": 120, "chunk_games": 40, "threads": 1}
AWKWARD = ["<script>alert(1)</script>", "=1+1", "@a;-b", '$^$ [/red] "é", :smile:']
ROOT = Path(__file__).parents[2]


def read_csv(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def stop_after(chunks):
    seen = []

    def progress(done, total):
        seen.append(done)
        if len(seen) == chunks:
            raise KeyboardInterrupt

    return progress


def test_ratings_recover_a_known_order():
    field = {"b": slipping(0), "d": slipping(0.3), "a": slipping(0.6), "c": slipping(1)}
    result = tournament(REUNION, field, games=4000, chunk_games=4000, adjust_luck=False)
    assert list(result.ratings) == ["b", "d", "a", "c"]
    assert all(result.differences[x][y].low > 0 for x, y in ("bd", "da", "ac"))
    assert sum(rating.value for rating in result.ratings.values()) == pytest.approx(0, abs=1e-6)
    assert result.win_matrix["b"]["c"].value + result.win_matrix["c"]["b"].value == pytest.approx(1)


@pytest.mark.parametrize("length", [{"games": 120}, {"precision": 0.1}])
def test_progress_rises_to_the_games_of_all_the_matches(length):
    shown, field = [], ["random", "heuristic", FIRST]
    result = tournament(
        REUNION, field, chunk_games=40, progress=lambda *counts: shown.append(counts), **length
    )
    assert shown[0][0] == 40 and all(done <= total for done, total in shown)
    assert shown[-1] == (sum(result.lengths.values()),) * 2


def test_a_difference_between_two_is_their_win_rate_on_elos_scale():
    result = tournament(REUNION, ["heuristic", "random"], games=8000, adjust_luck=False)
    odds = [400 * math.log10(p / (1 - p)) for p in result.win_matrix["heuristic"]["random"]]
    assert result.differences["heuristic"]["random"] == pytest.approx(odds, abs=1.5)


@pytest.mark.parametrize("settings", [{"max_cycles": 1}, {}])
def test_ratings_stay_finite_and_in_doubt_when_one_or_nobody_wins_everything(settings):
    result = tournament("card_game_hand", ["heuristic", FIRST], games=8, **settings)
    assert all(-1000 < r.low < r.value < r.high < 1000 for r in result.ratings.values())


def test_neither_the_order_of_the_policies_nor_threads_change_anything():
    field = [("x", ["random", "heuristic"]), ("y", ["heuristic"]), ("z", ["search@4"])]
    backwards = [(name, seeds[::-1]) for name, seeds in field[::-1]]
    settings = {"players": 3, "mixed": True, "games": 60, "chunk_games": 30, "adjust_luck": False}
    one = tournament("family_reunion", dict(field), threads=1, **settings)
    assert one == tournament("family_reunion", dict(backwards), threads=2, **settings)


def test_the_spread_among_a_methods_seeds_widens_its_interval():
    field = {
        "steady": [slipping(0.5) for _ in range(3)],
        "erratic": [slipping(0), slipping(0.5), slipping(1)],
        "random": "random",
    }
    result = tournament(REUNION, field, games=2000, chunk_games=2000, adjust_luck=False)
    seeds = [result.policy_ratings[f"erratic/{n}"].value for n in (1, 2, 3)]
    assert result.ratings["erratic"].value == pytest.approx(np.mean(seeds))
    for figures in (result.differences, result.win_matrix):
        assert figures["erratic"]["random"].margin > 3 * figures["steady"]["random"].margin
    assert "steady/2" not in result.matches["steady/1"]


@pytest.mark.parametrize(("players", "count"), [(3, 5), (6, 4)])
def test_mixed_tables_seat_everyone_fairly(players, count, tmp_path):
    field = {"best": "heuristic"} | {f"r{n}": "random" for n in range(count - 1)}
    settings = {"players": players, "games": 900, "adjust_luck": False}
    result = tournament("family_reunion", field, mixed=True, out=tmp_path, **settings)
    assert all(result.mixed["best"].low > result.mixed[f"r{n}"].high for n in range(count - 1))
    rows = [row for row in read_csv(tmp_path / "deals.csv") if not row["against"]]
    assert sum(int(row["seats"]) for row in rows) == sum(int(row["wins"]) for row in rows) == 900
    assert {int(row["seats"]) for row in rows} == ({1} if count > players else {1, 2})


def test_every_reported_deal_replays_alike_through_pettingzoo(tmp_path):
    game = addams_env.game("family_reunion", players=3)
    result = tournament(game, ["heuristic", FIRST], games=36, chunk_games=15, out=tmp_path)
    ours, env = load_policy("heuristic", game), addams_env.env(game)
    rows = [row for row in read_csv(tmp_path / "deals.csv") if row["policy"] == "heuristic"]
    wins, decisions = np.zeros((len(rows), 3)), 0
    for deal, seat in np.ndindex(wins.shape):
        env.reset(seed=int(rows[deal]["deal_seed"]))
        while not env.terminations[env.agent_selection]:
            seen = env.observe(env.agent_selection)
            policy = ours if env.agent_selection == f"player_{seat}" else first_legal
            env.step(policy(seen["observation"][None], seen["action_mask"][None], None)[0])
            decisions += 1
        wins[deal, seat] = env.rewards[f"player_{seat}"] > 0
    score = result.matches["heuristic"][FIRST]
    assert len({row["deal_seed"] for row in rows}) == 12
    assert [int(row["wins"]) for row in rows] == wins.sum(axis=1).tolist()
    assert score.by_seat == pytest.approx(wins.mean(axis=0))
    assert (score.plain.value, score.mean_length) == pytest.approx((wins.mean(), decisions / 36))


def test_with_a_precision_each_match_plays_as_long_as_it_needs():
    field = {"a": "heuristic", "b": "heuristic", "c": "random"}
    result = tournament(REUNION, field, precision=0.02, chunk_games=200, adjust_luck=False)
    assert all(each.score_estimate.margin <= 0.02 for _, _, each in result.results())
    assert result.matches["a"]["b"].games < result.matches["a"]["c"].games


def test_an_interrupted_run_goes_on_to_the_same_result_without_replaying(tmp_path, monkeypatch):
    monkeypatch.setattr(first_legal, "digest", "first-1", raising=False)
    field = [FIRST, "random"]
    CALLS.clear()
    whole = tournament(REUNION, field, **SMALL)
    decisions = sum(CALLS)
    CALLS.clear()
    with pytest.raises(KeyboardInterrupt):
        tournament(REUNION, field, out=tmp_path, progress=stop_after(2), **SMALL)
    resumed = tournament(REUNION, field, out=tmp_path, **SMALL)
    assert (resumed, sum(CALLS)) == (whole, decisions)
    assert (whole.reused, resumed.reused) == ({}, {f"{FIRST} against random": 80})
    assert "Reused 80 saved games" in (tmp_path / "report.html").read_text("utf-8")

    next(tmp_path.rglob("*.safetensors")).write_bytes(b"damaged")
    assert tournament(REUNION, field, out=tmp_path, **SMALL) == whole
    assert decisions < sum(CALLS) < 1.5 * decisions


@pytest.mark.parametrize(
    "change",
    [{"seed": 1}, {"max_cycles": 9}, {"chunk_games": 20}, {"games": 50}, {"adjust_luck": False}],
    ids=str,
)
def test_saved_chunks_of_other_settings_are_not_reused(change, tmp_path):
    field = ["heuristic", "random"]
    with pytest.raises(KeyboardInterrupt):
        tournament(REUNION, field, out=tmp_path, progress=stop_after(2), **SMALL)
    fresh = tournament(REUNION, field, **SMALL | change)
    assert tournament(REUNION, field, out=tmp_path, **SMALL | change) == fresh


def test_an_object_is_never_taken_for_an_earlier_one_of_the_same_name(tmp_path):
    earlier, later = ({"mine": slipping(share), "random": "random"} for share in (0, 1))
    with pytest.raises(KeyboardInterrupt):
        tournament(REUNION, earlier, out=tmp_path, progress=stop_after(2), **SMALL)
    assert tournament(REUNION, later, out=tmp_path, **SMALL) == tournament(REUNION, later, **SMALL)
    with pytest.raises(AddamsError, match="another run"):
        tournament(REUNION, earlier, out=tmp_path, **SMALL)


@pytest.mark.parametrize("kind", ["code", "network", "file"])
def test_only_play_of_policies_shown_to_be_the_same_is_reused(kind, tmp_path, monkeypatch):
    weights, module = tmp_path / "mine.safetensors", types.SimpleNamespace()
    monkeypatch.setitem(sys.modules, "mine", module)
    field = {"a": "heuristic", "b": "random", "z": weights if kind == "file" else "mine:policy"}
    champion = load_policy("champion-v1", REUNION)
    halved = Network(REUNION, champion.kind, {n: t / 2 for n, t in champion.tensors.items()})

    def play(network, out=tmp_path / "out"):
        network.save(weights, replace=True)
        module.policy = (lambda *given: network(*given)) if kind == "code" else network
        (tmp_path / "out/results.json").unlink(missing_ok=True)
        return tournament(REUNION, field, out=out, **SMALL)

    play(champion)
    assert len(play(champion).reused) == (1 if kind == "code" else 3)
    changed = play(halved)
    assert (changed, changed.reused) == (play(halved, None), {"a against b": 120})


def test_two_policies_that_declare_one_digest_are_not_taken_for_each_other(tmp_path, monkeypatch):
    module = types.SimpleNamespace(
        first=functools.partial(first_legal), other=functools.partial(addams_env.random_policy)
    )
    module.first.digest = module.other.digest = "v1"
    monkeypatch.setitem(sys.modules, "mine", module)
    tournament(REUNION, {"a": "mine:first", "b": "random"}, out=tmp_path, **SMALL)
    with pytest.raises(AddamsError, match="another run"):
        tournament(REUNION, {"a": "mine:other", "b": "random"}, out=tmp_path, **SMALL)


def test_a_failure_keeps_finished_chunks_for_a_run_with_the_policy_mended(tmp_path):
    field = {"a": "heuristic", "b": "random", "z": "arena_policies:raises"}
    settings = SMALL | {"games": 40, "seed": 8, "out": tmp_path}
    with pytest.raises(AddamsError, match="policy z failed with seed 8"):
        tournament(REUNION, field, **settings)
    (kept,) = tmp_path.rglob("*.safetensors")
    written = kept.stat().st_mtime_ns
    tournament(REUNION, field | {"z": "heuristic"}, **settings)
    assert kept.stat().st_mtime_ns == written
    assert len(list(tmp_path.rglob("*.safetensors"))) == 3


def test_nothing_of_another_run_or_of_the_users_is_overwritten(tmp_path):
    tournament(REUNION, ["heuristic", "random"], out=tmp_path / "done", **SMALL)
    (tmp_path / "report.html").write_text("mine")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    for out in (tmp_path / "done", tmp_path, tmp_path / "report.html"):
        with pytest.raises(AddamsError, match=re.escape(str(out))):
            tournament(REUNION, ["heuristic", "random"], out=out, seed=1, **SMALL)
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.*")} == before


@pytest.mark.parametrize(
    ("policies", "settings", "cause"),
    [
        (["random"], {}, "at least two"),
        ("random", {}, "a list or a dict"),
        (["random", "random"], {}, "two policies are called random"),
        ({"a": ["random", "heuristic"], "a/1": "random"}, {}, "two policies are called a/1"),
        ({"a": ["random", "heuristic"], "a/1": [FIRST, "random"]}, {}, "called a/1"),
        ({"a": [], "b": "random"}, {}, "a has no policies"),
        ({"a\x1b[2J": "random", "b": "random"}, {}, "printable"),
        ({1: "random", "b": "random"}, {}, "printable"),
        (["random", "heuristc"], {}, "Did you mean 'heuristic'"),
        ([f"unread-{n}" for n in range(708)], {}, "250,278 matches; the limit"),
        ([f"unread-{n}" for n in range(501)], {"players": 3}, "250,500 matches; the limit"),
        ({"a": ["unread"] * 501, "b": ["unread"] * 500}, {}, "250,500 matches; the limit"),
        ({"a": ["unread"] * 2000, "b": "unread"}, {}, "number of policies .* 2,000, not 2001"),
        (["random", "heuristic"], {"mixed": True}, "more than two players"),
        (["random", "heuristic"], {"games": 2}, "games must"),
        (["random", "heuristic"], {"ray": "nonsense"}, "HOST:PORT"),
    ],
)
def test_a_mistake_is_named_and_leaves_no_folder(policies, settings, cause, tmp_path):
    with pytest.raises(AddamsError, match=cause):
        tournament(REUNION, policies, out=tmp_path / "out", **settings)
    assert not (tmp_path / "out").exists()


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    """The folder and the terminal output of a tournament of awkwardly named policies."""
    out = tmp_path_factory.mktemp("awkward")
    names = [f"{name}=random" for name in AWKWARD]
    options = ["--games", "20", "--seed", "77", "--out", str(out)]
    result = CliRunner().invoke(main, ["tournament", "card_game_hand", *names, *options])
    assert result.exit_code == 0, result.output
    return out, result.stdout


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.texts = set(), [], set()
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for key, value in attributes if key in ("src", "href")]

    def handle_data(self, data):
        self.texts.add(data)


def test_names_stay_text_in_the_report_which_needs_no_other_file(awkward):
    page = Page((awkward[0] / "report.html").read_text(encoding="utf-8"))
    assert "script" not in page.tags
    assert page.texts >= set(AWKWARD)
    assert len(page.links) == 4
    plots = [link.removeprefix("data:image/svg+xml;base64,") for link in page.links]
    drawn = [set(ElementTree.fromstring(base64.b64decode(plot)).itertext()) for plot in plots]
    assert drawn[0] >= set(AWKWARD[1:])


def test_names_stay_text_in_a_spreadsheet_and_on_the_terminal(awkward):
    out, printed = awkward
    for name in ("results.csv", "deals.csv"):
        cells = {row[key] for row in read_csv(out / name) for key in ("policy", "against")} - {""}
        assert cells == {AWKWARD[0], "'=1+1", "'@a;-b", AWKWARD[3]}
    assert all(name in printed for name in AWKWARD)


def test_every_output_carries_the_seed_versions_options_and_digests(awkward):
    out, printed = awkward
    results = json.loads((out / "results.json").read_text())
    assert results["settings"]["seed"] == 77
    assert all(seconds > 0 for seconds in results["seconds_per_decision"].values())
    digest = results["policies"]["=1+1"]["digest"]
    for text in (printed, *((out / f).read_text("utf-8") for f in ("results.csv", "report.html"))):
        for fact in ("seed=77", f"addams-env {addams_env.__version__}", "hand_size=3", digest):
            assert fact in text


def test_a_config_file_finds_its_edition_beside_it_and_arguments_override_it(tmp_path):
    shutil.copy(ROOT / "addams_env/games/reunion/reconstructed.toml", tmp_path / "box.toml")
    config = tmp_path / "t.toml"
    config.write_text(
        'game = "family_reunion"\ngames = 40\nseed = 3\n'
        '[options]\nplayers = 2\nedition = "box.toml"\n'
        '[policies]\nrules = "heuristic"\nweak = ["random", "search@1"]\n'
    )
    arguments = ["tournament", "--config", config, "--seed", "0", "--out", tmp_path / "o", "--json"]
    printed = json.loads(CliRunner().invoke(main, list(map(str, arguments))).stdout)
    field = {"rules": "heuristic", "weak": ["random", "search@1"]}
    assert printed["matches"] == tournament(REUNION, field, games=40).to_dict()["matches"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('game = "card_game"\npolicies = []\nsede = 3', "Did you mean 'seed'"),
        ('game = "card_game"', "policies: Field required"),
        ("game = card_game", "not valid TOML"),
    ],
)
def test_a_bad_config_file_gets_a_message(text, cause, tmp_path):
    (tmp_path / "t.toml").write_text(text)
    arguments = ["tournament", "--config", str(tmp_path / "t.toml"), "--out", str(tmp_path / "o")]
    result = CliRunner().invoke(main, arguments)
    assert result.exit_code == 1
    assert cause in result.stderr


def test_the_shipped_config_runs(tmp_path):
    config = str(ROOT / "configs/tournament.toml")
    arguments = ["tournament", "--config", config, "--games", "8", "--out", str(tmp_path)]
    arguments.append("--no-adjust-luck")
    assert "Mixed tables" in CliRunner().invoke(main, arguments).stdout


@pytest.mark.slow
def test_intervals_on_differences_cover_the_truth_in_95_percent_of_tournaments():
    game = addams_env.game("card_game_hand", deck="2-1-1-1", hand_size=2, max_cycles=3)
    field = dict.fromkeys("abc", "random")
    results = (tournament(game, field, games=200, seed=seed) for seed in range(1000))
    covered = sum((gap := r.differences["a"]["b"]).low <= 0 <= gap.high for r in results)
    print(f"differences: {covered} of 1000")
    assert 930 <= covered <= 970
