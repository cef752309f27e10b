"""The calls of the manual as jobs, apart from the plain steps that `stepping` times."""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np
import textarena
import torch
from sb3_contrib import MaskablePPO

import addams_agents
import addams_env
import addams_env.openspiel
import addams_env.textarena
from addams_agents.recording import record_games
from addams_agents.sb3 import AddamsVecEnv
from addams_env import Game, Node, Table, random_policy, records
from addams_env.transitions import TransitionCollector
from benchmarks.speed.cases import BOARD, CARDS, OUR_BOARD, Case, Job, Prepare, Run
from benchmarks.speed.stepping import under_way

_RNG = np.random.default_rng(0)
_STEPS_OF_A_BATCH = 10


def asking(make: Callable[[Game], Any]) -> Prepare:
    def prepare(case: Case, rows: int) -> Run:
        games = under_way(case.game(), 4 * rows + 64)
        seen, masks = games.observe()
        choices = np.flatnonzero(masks.sum(axis=1) > 1)[:rows]
        policy, seen, masks = make(games.game), seen[choices], masks[choices]
        return lambda: policy(seen, masks, _RNG)

    return prepare


def shipped(name: str) -> Prepare:
    return asking(lambda game: addams_agents.load_policy(name, game))


def general(case: Case, rows: int) -> Run:
    return shipped("general-v1")(Case(case.name, case.options | {"observation": "general"}), rows)


def sb3_model(game: Game) -> Any:
    return addams_agents.sb3_policy(MaskablePPO("MlpPolicy", AddamsVecEnv(game, 1)), game)


def onnx_file(game: Game) -> Any:
    size, nn = game.observation_layout.size, torch.nn
    network = nn.Sequential(nn.Linear(size, 64), nn.ReLU(), nn.Linear(64, len(game.action_names)))
    names: Any = {"input_names": ["seen"], "dynamic_axes": {"seen": {0: "rows"}}}
    torch.onnx.export(network, (torch.zeros(2, size),), "agent.onnx", dynamo=False, **names)
    return addams_agents.load_policy("agent.onnx", game)


class WithMemory:
    def __init__(self, reads_events: bool) -> None:
        self.reads_events = reads_events

    def act(self, turns: addams_env.Turns, rng: np.random.Generator) -> np.ndarray:
        for row in range(len(turns.slot) if self.reads_events else 0):
            turns.events(row)
        return random_policy(turns.observation, turns.action_mask, rng)


def evaluating(make: Callable[[Game], Any]) -> Prepare:
    def prepare(case: Case, games: int) -> Run:
        game = case.game()
        return lambda: addams_agents.evaluate(game, make(game), games=games, adjust_luck=False)

    return prepare


def text_model(game: Game) -> Any:
    return addams_agents.text_policy(lambda prompts: ["<answer>1</answer>"] * len(prompts), game)


def on_batch(call: Callable[[addams_env.Batch], object]) -> Prepare:
    def prepare(case: Case, size: int) -> Run:
        games = under_way(case.game(), size)
        return lambda: call(games)

    return prepare


def stepping(make: Callable[[Case, int], Any]) -> Prepare:
    """Some steps of a batch or a collector, with `random_policy` on the clock."""

    def prepare(case: Case, size: int) -> Run:
        games = make(case, size)
        step = games.reset()

        def run() -> None:
            nonlocal step
            for _ in range(_STEPS_OF_A_BATCH):
                step = games.step(random_policy(step.observation, step.action_mask, _RNG))
                step = step[0] if isinstance(games, TransitionCollector) else step

        return run

    return prepare


def batch_of(case: Case, size: int, **more: Any) -> addams_env.Batch:
    return addams_env.batch(case.name, size, seed=0, **case.options | more)


def many_boards(case: Case, size: int) -> addams_env.Batch:
    return batch_of(case, size, edition="train-v1", observation="general")


def at_each_step(call: Callable[[Any], object], **settings: Any) -> Prepare:
    def prepare(case: Case, steps: int) -> Run:
        env = addams_env.env(case.game(), **settings)
        env.reset(seed=0)

        def run() -> None:
            for _ in range(steps):
                call(env)
                env.step(env.table.random_action())
                if not env.table.is_playing:
                    env.reset()

        return run

    return prepare


def wander(root: Node, moves: int) -> Node:
    node, rng = root, np.random.default_rng(0)
    for chance in rng.random(moves):
        node = node.child(node.moves[int(chance * len(node.moves))])
        node = root if node.is_over else node
    return node


def nodes(case: Case, moves: int) -> Run:
    root = Node(case.game())
    return lambda: wander(root, moves)


def resampling(case: Case, times: int) -> Run:
    node = wander(Node(case.game()), 100)
    while node.is_chance:
        node = node.child(node.moves[0])
    return lambda: [node.resample(0, _RNG) for _ in range(times)]


def open_spiel(case: Case, moves: int) -> Run:
    def run() -> None:
        state = game.new_initial_state()
        for _ in range(moves):
            state = game.new_initial_state() if state.is_terminal() else state
            if not state.is_chance_node():
                state.observation_tensor()
            legal = state.legal_actions()
            state.apply_action(legal[int(_RNG.random() * len(legal))])

    game = addams_env.openspiel.load_game(case.game())
    return run


def text_arena(case: Case, moves: int) -> Run:
    def run() -> None:
        is_over = True
        for _ in range(moves):
            if is_over:
                env = textarena.make(f"addams/{case.name}-v0", **options)
                env.reset(num_players=players)
            env.get_observation()
            is_over = env.step("[1]")[0]

    options = case.options.copy()
    players = options.pop("players")
    return run


def record_file(case: Case, games: int) -> Run:
    def run() -> None:
        name = f"{_RNG.integers(2**62)}.jsonl"
        records.write_records(name, played)
        list(records.read_records(name))

    played = list(record_games(case.game(), ["random"], games=games))
    return run


def replaying(case: Case, games: int) -> Run:
    played = list(record_games(case.game(), ["random"], games=games))
    return lambda: [sum(1 for _ in records.replay(record)) for record in played]


def loading(case: Case, times: int) -> Run:
    game = case.game()
    return lambda: [addams_agents.load_policy("champion", game) for _ in range(times)]


def editions(_: Case, count: int) -> Run:
    return lambda: [addams_env.random_edition(int(n)) for n in _RNG.integers(2**32, size=count)]


_ROWS, _FEW_ROWS, _GAMES = (1, 1024, 10_240), (1, 32, 320), (1, 4096, 40_960)
_MOVES, _FEW_MOVES = (1, 1000, 10_000), (1, 100, 1000)
_ON_OUR_BOARD = CARDS, OUR_BOARD
# fmt: off
JOBS = [
    Job("`random`", "decisions", _ROWS, shipped("random")),
    Job("`heuristic`", "decisions", _ROWS, shipped("heuristic")),
    Job("`champion-v1`", "decisions", _ROWS, shipped("champion-v1"), _ON_OUR_BOARD),
    Job("`champion-v2`", "decisions", _ROWS, shipped("champion-v2"), _ON_OUR_BOARD),
    Job("`general-v1`", "decisions", _ROWS, general, (None, BOARD)),
    Job("`search-v1`", "decisions", _FEW_ROWS, shipped("search-v1")),
    Job("`search-v2`", "decisions", _FEW_ROWS, shipped("search-v2"), _ON_OUR_BOARD),
    Job("`sb3_policy`", "decisions", _ROWS, asking(sb3_model)),
    Job("an ONNX file", "decisions", _ROWS, asking(onnx_file)),
    Job("`evaluate`, a policy with memory", "games", (1, 1500, 15_000),
        evaluating(lambda _: WithMemory(reads_events=False))),
    Job("the same, reading `turns.events`", "games", (1, 30, 300),
        evaluating(lambda _: WithMemory(reads_events=True))),
    Job("`evaluate`, `text_policy` without the model", "games", (1, 30, 300),
        evaluating(text_model)),
    Job("ten steps of a batch", "games", _GAMES, stepping(batch_of)),
    Job("the same, with `events=True`", "games", _GAMES,
        stepping(lambda case, size: batch_of(case, size, events=True))),
    Job("the same, on 1,000 boards", "games", _GAMES, stepping(many_boards), (None, BOARD)),
    Job("the same, in a `TransitionCollector`", "games", _GAMES,
        stepping(lambda case, size: TransitionCollector(batch_of(case, size)))),
    Job("`reset`", "games", _GAMES, on_batch(lambda games: games.reset())),
    Job("`state`", "games", _GAMES, on_batch(lambda games: games.state())),
    Job("`clone`", "games", _GAMES, on_batch(lambda games: games.clone())),
    Job("`clone` and `restore`", "games", _GAMES,
        on_batch(lambda games: games.restore(games.clone()))),
    Job("`clone` and `play_others`", "games", _GAMES,
        on_batch(lambda games: games.clone().play_others(0))),
    Job("`sample_state`", "games", _GAMES,
        on_batch(lambda games: games.sample_state(games.observe().observation, _RNG))),
    Job("`playouts`", "games", _GAMES, on_batch(lambda games: games.playouts())),
    Job("a step and `clone`", "steps", _MOVES, at_each_step(lambda env: env.clone())),
    Job("a step and `deepcopy`", "steps", _FEW_MOVES, at_each_step(copy.deepcopy)),
    Job("a step, `to_dict` and `from_dict`", "steps", _FEW_MOVES,
        at_each_step(lambda env: Table.from_dict(env.table.to_dict()))),
    Job("a step and `render`, as text", "steps", _FEW_MOVES,
        at_each_step(lambda env: env.render(), render_mode="ansi")),
    Job("a step and `render`, as a picture", "steps", _FEW_MOVES,
        at_each_step(lambda env: env.render(), render_mode="rgb_array")),
    Job("`Node.child`", "moves", _MOVES, nodes),
    Job("`Node.resample`, after 100 moves", "times", _FEW_MOVES, resampling),
    Job("an OpenSpiel game", "moves", _MOVES, open_spiel),
    Job("a TextArena game", "moves", _FEW_MOVES, text_arena),
    Job("`write_records` and `read_records`", "games", _MOVES, record_file),
    Job("`records.replay`", "games", _FEW_MOVES, replaying),
    Job("`load_policy` of `champion`", "times", (1, 10, 100), loading, _ON_OUR_BOARD),
    Job("`random_edition`", "editions", _FEW_MOVES, editions, (None, BOARD)),
]
# fmt: on
