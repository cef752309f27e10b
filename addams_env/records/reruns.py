"""Playing many games again at once, from their seeds and actions, for records and datasets."""

import binascii
import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from addams_env.engine.compile import compiled, inlined
from addams_env.errors import AddamsError
from addams_env.game import Game
from addams_env.runtime import arrays
from addams_env.runtime.batch import Batch

CHECK_DIGITS = 4
_CRC_OF_BYTE = np.array([binascii.crc_hqx(bytes([byte]), 0) for byte in range(256)], np.uint16)
_DIGIT_ZERO, _SPACE = b"0 "


class Rerun(NamedTuple):
    """Its arrays have a row for each step of the first game, then of the second, and so on."""

    ends: Batch  # the games as their actions leave them
    lengths: ndarray  # of each game
    seats: ndarray
    actions: ndarray
    seen: tuple[ndarray, ndarray] | None  # the observations and masks, if they were asked for
    checks: list[str]  # of each game: the `step_check`s of all its steps


def step_check(observation: ndarray, mask: ndarray, seat: int, action: int) -> str:
    """Hex digits that depend on the seat, what it saw and what it chose."""
    step = observation.tobytes() + mask.tobytes() + b"%d %d" % (seat, action)
    return f"{binascii.crc_hqx(step, 0):0{CHECK_DIGITS}x}"


def rerun(
    game: Game, seeds: Sequence[int], played: Sequence[Sequence[int]], *, observe: bool = False
) -> Rerun:
    """Raises `AddamsError` if any action can't be played."""
    lengths = np.array(list(map(len, played)))
    actions = arrays.integers("actions", list(itertools.chain.from_iterable(played)), None)
    firsts = lengths.cumsum() - lengths
    seats, crcs = np.empty(len(actions), np.int64), np.empty(len(actions), ">u2")
    if observe:
        observations = np.empty((len(actions), game.observation_layout.size), np.int8)
        masks = np.empty((len(actions), len(game.action_names)), np.int8)

    batch = Batch(game, len(seeds), seed=0, threads=1, autoreset=False)
    batch.deal(seeds)
    longest_first = np.argsort(-lengths, kind="stable")  # so a step's first rows are those to go on
    now = batch.current(longest_first)
    for number, count in enumerate(len(seeds) - np.bincount(lengths).cumsum()[:-1]):
        games = longest_first[:count]
        if (now.terminated | now.truncated)[:count].any():
            raise AddamsError("a game has already ended")
        steps = firsts[games] + number
        seats[steps], chosen, found = now.player[:count], actions[steps], np.zeros(count, np.uint16)
        if observe:
            observations[steps], masks[steps] = now.observation[:count], now.action_mask[:count]
        before, now = now, batch.step(chosen, games)
        compiled(_write_crcs)(before.observation, before.action_mask, before.player, chosen, found)
        crcs[steps] = found

    digits, edges = crcs.tobytes().hex(), [0, *(CHECK_DIGITS * lengths.cumsum()).tolist()]
    checks = [digits[start:stop] for start, stop in itertools.pairwise(edges)]
    return Rerun(batch, lengths, seats, actions, (observations, masks) if observe else None, checks)


def _write_crcs(
    observations: ndarray, masks: ndarray, seats: ndarray, actions: ndarray, crcs: ndarray
) -> None:
    """`step_check` for each of `crcs` (games,), which start as zeros.

    `observations` is (games, values) and `masks` (games, actions). The others are (games,).
    """
    for block in (observations, masks):
        for column in range(block.shape[1]):  # a row at a time, each byte would wait for the last
            for row in range(len(crcs)):
                crcs[row] = _with_byte(crcs[row], block[row, column])
    for row in range(len(crcs)):
        crcs[row] = _with_number(
            _with_byte(_with_number(crcs[row], seats[row]), _SPACE), actions[row]
        )


@inlined
def _with_byte(crc: int, byte: int) -> int:
    return (crc << 8 ^ _CRC_OF_BYTE[(crc >> 8 ^ byte) & 0xFF]) & 0xFFFF


@inlined
def _with_number(crc: int, number: int) -> int:
    place = 1
    while 10 * place <= number:
        place *= 10
    while place:
        crc, place = _with_byte(crc, _DIGIT_ZERO + number // place % 10), place // 10
    return crc
