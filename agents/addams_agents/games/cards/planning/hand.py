"""`card_game_hand`: backward induction, in which each flip is a matrix game.

The positions are laid out one flip after another while the budget lasts, and then solved from the
last back. Positions of one flip that differ only far down a pile count as one. Seat 0's opponent
plays against it, and in a duel of two other seats both play at random.
"""

from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy import ndarray

from addams_agents.games.cards.planning import features
from addams_agents.games.cards.planning.worlds import enter_world, world_count
from addams_agents.planning.matrix_game import MatrixGame, solve
from addams_agents.planning.planner import Planner
from addams_agents.planning.value import Value, reward_for, win_probability
from addams_env import Game
from addams_env.engine import bits, contract, moves
from addams_env.engine.compile import inlined, kernel
from addams_env.engine.compile.intrinsics import copy_record
from addams_env.engine.contract import PLAYING, Play, State
from addams_env.engine.seeds import mix
from addams_env.games.cards import counts
from addams_env.games.cards.actions import FIRST_CHOICE
from addams_env.games.cards.piles import copies_in_pile, top_cards
from addams_env.games.cards.rules import is_live
from addams_env.games.cards.state import KINDS, WILD

_HANDS = 1 << KINDS  # as sets of kinds
_CARDS_TOLD_APART = 4  # from the top of each pile
_CYCLES_TOLD_APART = 32  # before max_cycles
_SLIP = 0.01  # the probability of a random reply, which decides between cards that are as good
_LIFT = 2  # makes every reward a payoff above zero
_NODE = np.dtype([("key", np.uint64), ("bucket", np.int32), ("value", np.float32)])


class Space(NamedTuple):
    value: Value
    states: ndarray  # these two for each position, flip by flip
    nodes: ndarray
    children: ndarray  # of each position in turn: for each reply, after each of seat 0's cards
    buckets: ndarray  # a hash table of the newest flip's positions, which is never cleared
    game: MatrixGame
    totals: ndarray  # of the first flip's payoffs, by the opponent's hand, reply and action


@kernel
def search(
    space: Space,
    play: Play,
    observation: ndarray,
    nodes: int,
    probabilities: ndarray,
    values: ndarray,
) -> None:
    """Seat 0 has one mix for all worlds, while its opponent's may depend on the hand."""
    worlds, hands, totals = world_count(play, nodes), 0, space.totals
    own = _kinds_of(play.state, _sides(play.state)[0])
    actions = bits.count(own)
    for world in range(worlds):
        enter_world(play, observation, world)
        _solve_back(play, space, *_lay_out(play, space, nodes // worlds))
        hand = _kinds_of(play.state, _sides(play.state)[1])
        for reply in range(bits.count(hand)):
            for action in range(actions):
                earlier = totals[hand, reply, action] if bits.has(hands, hand) else 0
                totals[hand, reply, action] = earlier + space.game.payoffs[reply, action] / worlds
        hands |= 1 << hand
    game, replies = space.game, _pose_first_flip(space, hands, actions)
    solve(game, replies, actions)
    for action in range(actions):
        card = FIRST_CHOICE + bits.nth(own, action)
        probabilities[card], value = game.mix[action], 0.0
        for reply in range(replies):
            value += game.reply_mix[reply] * game.payoffs[reply, action]
        values[card] = value - _LIFT


@inlined
def _pose_first_flip(space: Space, hands: int, actions: int) -> int:
    """Each hand that the opponent may hold is a group of replies. Returns their number."""
    game, replies = space.game, 0
    for group in range(bits.count(hands)):
        hand = bits.nth(hands, group)
        totals, count = space.totals[hand], bits.count(hand)
        for action in range(actions):
            slip = 0.0
            for reply in range(count):
                slip += _SLIP * totals[reply, action] / count
            for reply in range(count):
                game.payoffs[replies + reply, action] = (1 - _SLIP) * totals[reply, action] + slip
                game.groups[replies + reply] = group
        replies += count
    return replies


@inlined
def _sides(state: State) -> tuple[int, int]:
    """The duellists, with seat 0 first if it is one."""
    return (state.second, state.first) if state.second == 0 else (state.first, state.second)


@inlined
def _kinds_of(state: State, seat: int) -> int:
    """That a seat may play. There are none once the game is over for seat 0."""
    return counts.kinds_in(state.hand[seat]) if state.status == PLAYING and is_live(state, 0) else 0


@inlined
def _pairs(state: State) -> int:
    return bits.count(_kinds_of(state, state.first)) * bits.count(_kinds_of(state, state.second))


@kernel
def _lay_out(play: Play, space: Space, nodes: int) -> tuple[int, int, int]:
    """Returns where the last flip's positions start and stop, and the number of `children`."""
    states = space.states
    copy_record(states[0], play.state)
    start, stop, linked = 0, 1, 0
    coming = _pairs(play.state)
    while coming and (linked == 0 or linked + coming <= nodes):
        found, coming = stop, 0
        for parent in range(start, stop):
            seat, opponent = _sides(states[parent])
            replies = _kinds_of(states[parent], opponent)
            while replies:
                cards = _kinds_of(states[parent], seat)
                while cards:
                    after = Play(states[found], play.rules, play.max_cycles, None, None)
                    copy_record(after.state, states[parent])
                    for _ in range(2):
                        played = cards if after.state.player == seat else replies
                        contract.act(after, FIRST_CHOICE + bits.lowest(played))
                    space.children[linked] = child = _find(space, _key(after), stop, found)
                    linked += 1
                    if child == found:
                        found, coming = found + 1, coming + _pairs(after.state)
                    cards = bits.without_lowest(cards)
                replies = bits.without_lowest(replies)
        start, stop = stop, found
    return start, stop, linked


@inlined
def _key(play: Play) -> Any:
    state = play.state
    if state.status != PLAYING:
        return np.uint64(state.status << 8 | state.winner)
    first = state.first if play.rules.players > 2 else 0
    cycles_left = min(play.max_cycles - state.cycles, _CYCLES_TOLD_APART)
    table = (state.battle + 1) << 16 | state.table_size << 8 | state.on_table[WILD]
    key = mix(np.uint64(cycles_left << 32 | first << 24 | table))
    for seat in range(play.rules.players):
        pile = top_cards(state, seat, _CARDS_TOLD_APART) << 16 | state.pile_size[seat] << 8
        pile |= copies_in_pile(state, seat, WILD)
        key = mix(key + np.uint64(pile << 32 | counts.pack(state.hand[seat])))
    return key


@inlined
def _find(space: Space, key: Any, start: int, new: int) -> int:
    """The position from `start` on that has this key. If there is none, `new` takes the key."""
    last = len(space.buckets) - 1
    bucket = np.int64(key >> np.uint64(1)) & last
    while True:
        node = space.buckets[bucket]
        if not (start <= node < new and space.nodes[node].bucket == bucket):
            space.buckets[bucket], space.nodes[new].key, space.nodes[new].bucket = new, key, bucket
            return new
        if space.nodes[node].key == key:
            return node
        bucket = bucket + 1 & last


@kernel
def _solve_back(play: Play, space: Space, leaves: int, stop: int, linked: int) -> None:
    """It leaves the first flip's payoffs in `space.game`."""
    value, payoffs = space.value, space.game.payoffs
    for node in range(stop - 1, -1, -1):
        here = Play(space.states[node], play.rules, play.max_cycles, None, None)
        if here.state.status != PLAYING:
            reward = moves.reward_of(here, 0)
        elif not is_live(here.state, 0):
            reward = reward_for(0.0, play.rules.players)
        elif node >= leaves:
            count = features.write_hand_features(here, value.features)
            reward = reward_for(win_probability(value, count), play.rules.players)
        else:
            seat, opponent = _sides(here.state)
            actions = bits.count(_kinds_of(here.state, seat))
            replies = bits.count(_kinds_of(here.state, opponent))
            linked -= replies * actions
            for reply in range(replies):
                for action in range(actions):
                    child = space.children[linked + reply * actions + action]
                    payoffs[reply, action] = space.nodes[child].value + _LIFT
            reward = _flip_value(space.game, replies, actions, seat == 0) - _LIFT
        space.nodes[node].value = reward


@inlined
def _flip_value(game: MatrixGame, replies: int, actions: int, is_own_duel: bool) -> float:
    sure, at_most, total = -np.inf, np.inf, 0.0
    for action in range(actions):
        worst = np.inf
        for reply in range(replies):
            worst = min(worst, game.payoffs[reply, action])
            total += game.payoffs[reply, action]
        sure = max(sure, worst)
    if not is_own_duel:
        return total / (replies * actions)
    for reply in range(replies):
        best, game.groups[reply] = -np.inf, 0
        for action in range(actions):
            best = max(best, game.payoffs[reply, action])
        at_most = min(at_most, best)
    return sure if sure == at_most else solve(game, replies, actions)


@kernel
def write_example(space: Space, play: Play, found: float) -> float:
    features.write_hand_features(play, space.value.features)
    return found


class HandPlanner(Planner):
    default_nodes = 10_000
    training: ClassVar[dict[str, Any]] = {
        "network": {"layers": [64, 32]},
        "search": {"nodes": 16, "playing_nodes": 100, "exploration": 0.02},
        "learning": {"gae_lambda": 0.7},
    }
    row_count = features.HAND_ROWS

    search, write_example = staticmethod(search), staticmethod(write_example)

    def __init__(self, game: Game) -> None:
        super().__init__(game)
        self.feature_count = features.holding_features(game.players) + features.DUEL_FEATURES

    def workspace(self, value: Value, nodes: int) -> Space:
        room = nodes + KINDS**2 + 2  # the first flip is laid out whatever the budget
        return Space(
            value,
            np.empty(room, self.game.state_type),
            np.empty(room, _NODE),
            np.empty(room, np.int32),
            np.zeros(1 << room.bit_length(), np.int32),
            MatrixGame.up_to(_HANDS * KINDS // 2, KINDS, _HANDS),
            np.empty((_HANDS, KINDS, KINDS)),
        )
