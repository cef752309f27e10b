"""Work on a Ray cluster. Ray runs a task again if its worker or node dies."""

import dataclasses
import functools
import logging
import socket
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

import ray
from ray import cloudpickle

import addams_env
from addams_agents.arena.entrants import Entrant, enter
from addams_agents.arena.match import Chunk, Match
from addams_agents.arena.runner import Workers
from addams_agents.policies.loader import is_imported
from addams_env import AddamsError, Game

_RETRIES = 5
_TASKS_PER_CORE = 2  # one running and one waiting
_CONNECT_SECONDS = 5

Submit = Callable[..., Future[Any]]  # (function, *arguments)


@contextmanager
def connect(address: str, cores: int = 1, gpus: int = 0) -> Iterator[Submit]:
    """Joins the cluster, unless this process is in one already. Leaving cancels unfinished work.

    `cores` and `gpus` are what each task needs.
    """
    is_joining = not ray.is_initialized()
    if is_joining:
        _require_listener(address)
        try:
            ray.init(address=address, logging_level=logging.ERROR)
        except (OSError, ValueError, RuntimeError) as error:
            raise AddamsError(f"cannot join the Ray cluster at {address}: {error}") from None
    remote = ray.remote(num_cpus=cores, num_gpus=gpus, max_retries=_RETRIES)(_call)
    unfinished: set[Any] = set()

    def submit(function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        task = remote.remote(addams_env.__version__, function, *arguments)
        unfinished.add(task)
        future = task.future()
        future.add_done_callback(lambda _: unfinished.discard(task))
        return future

    try:
        yield submit
    except ray.exceptions.RayError as error:
        cause = getattr(error, "cause", error)
        if isinstance(cause, AddamsError):
            raise cause from error
        raise AddamsError(f"the Ray cluster at {address} failed: {cause}") from error
    finally:
        if is_joining:
            ray.shutdown()
        else:
            for task in unfinished.copy():
                ray.cancel(task)


@contextmanager
def ray_workers(address: str) -> Iterator[Workers]:
    with connect(address) as submit:
        send = functools.cache(lambda match: ray.put(_pack(match)))
        cores = max(int(ray.cluster_resources().get("CPU", 0)), 1)
        yield Workers(lambda match, at: submit(_play, send(match), at), cores * _TASKS_PER_CORE)


def _require_listener(address: str) -> None:
    """Ray would keep trying a wrong address for minutes."""
    if address == "auto":
        return
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        if not (parts.hostname and parts.port):
            raise ValueError("expected HOST:PORT, ray://HOST:PORT or auto")
        socket.create_connection((parts.hostname, parts.port), _CONNECT_SECONDS).close()
    except (OSError, ValueError) as error:
        raise AddamsError(f"no Ray cluster at {address}: {error}") from None


def _call(version: str, function: Callable[..., Any], *arguments: Any) -> Any:
    if version != addams_env.__version__:
        raise AddamsError(f"a worker has addams-env {addams_env.__version__}, not {version}")
    return function(*arguments)


def _pack(match: Match) -> bytes:
    """As bytes, since Ray makes arrays read-only and Numba would compile again for those."""
    left_behind: Any = None  # a worker imports module:attribute for itself
    entrants = tuple(
        dataclasses.replace(entrant, policy=left_behind) if is_imported(entrant.source) else entrant
        for entrant in match.entrants
    )
    try:
        return cloudpickle.dumps(dataclasses.replace(match, entrants=entrants))
    except Exception as error:  # pickling runs the user's own code
        names = " or ".join(entrant.name for entrant in entrants if entrant.digest is None)
        raise AddamsError(f"cannot send {names} to Ray ({error}); use module:attribute") from None


def _play(packed: bytes, index: int) -> Chunk:
    return _unpack(packed).play(index)


@functools.lru_cache(maxsize=64)
def _unpack(packed: bytes) -> Match:
    match = cloudpickle.loads(packed)
    entrants = tuple(
        _import_on_worker(e, match.game) if is_imported(e.source) else e for e in match.entrants
    )
    for entrant in entrants:
        entrant.warm_up(match.game)
    return dataclasses.replace(match, entrants=entrants)


def _import_on_worker(sent: Entrant, game: Game) -> Entrant:
    found = enter(sent.name, sent.source, game)
    if found.digest != sent.digest:
        raise AddamsError(f"policy {sent.name}: a worker's copy of {sent.source} differs from ours")
    return found
