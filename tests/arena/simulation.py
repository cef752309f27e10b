"""Matches of known truth: their deals are made up, and the arena's own code does all the rest."""

import itertools
from collections.abc import Callable
from concurrent.futures import Future
from types import SimpleNamespace

import numpy as np

from addams_agents.arena.match import Chunk, Match
from addams_agents.arena.runner import Workers, run
from addams_agents.arena.standings import Standings
from addams_agents.arena.tally import Tally
from addams_env.engine.contract import NOBODY


def chunk_of(winners, luck=0.0, seeds=None):
    """`winners` is deals x rotations: 0 where the first entrant won."""
    zeros, totals = np.zeros(winners.shape, int), np.zeros((2, 3), int)
    lineups = zeros + np.arange(winners.shape[1]).clip(max=1)
    seeds = zeros[:, 0] if seeds is None else seeds
    return Chunk(seeds, lineups, winners, zeros, zeros + luck, *totals.T[:2], totals)


def independent_games(score, players, rng, drawn=0.0):
    """Makes a chunk of so many deals, in which the first entrant's true score is `score`."""

    def play(deals):
        rolls = rng.random((deals, players))
        winners = (rolls > drawn + score - drawn / players).astype(np.int8)
        return chunk_of(np.where(rolls < drawn, NOBODY, winners))

    return play


def simulated_match(
    play: Callable, players, games, names="ab", precision=None, **settings
) -> Tally:
    def submit(match, index):
        future = Future()
        future.set_result(play(match.deals_in(index)))
        return future

    game = SimpleNamespace(players=players, boards=())
    entrants = tuple(SimpleNamespace(name=name) for name in names)
    settings = {"chunk_deals": 8192 // players, "value": None} | settings
    match = Match(game, entrants, 0, games // players, **settings)
    return run([match], precision, Workers(submit, 1))[0]


def simulated_tournament(score: Callable, methods, players, games, rng) -> Standings:
    """`methods` gives each policy's method, and `score(a, b)` one method's against another."""
    arrange = itertools.combinations if players == 2 else itertools.permutations
    tallies = [
        simulated_match(independent_games(score(m, n), players, rng), players, games, (a, b))
        for (a, m), (b, n) in arrange(methods.items(), 2)
        if m != n
    ]
    return Standings.of({}, {name: {"method": m} for name, m in methods.items()}, tallies)
