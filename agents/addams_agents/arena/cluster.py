"""Work on a Ray cluster. A task runs again if its worker or node dies, or it runs out of memory."""

import dataclasses
import functools
import hashlib
import importlib
import logging
import socket
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import ray
from ray import cloudpickle

import addams_env
from addams_agents.arena.entrants import Entrant, enter, warm_up
from addams_agents.arena.match import Chunk, Match
from addams_agents.arena.runner import Workers
from addams_agents.policies.loader import is_imported
from addams_env import AddamsError, Game

_RETRIES = 5
_TASKS_PER_CORE = 2  # one running and one waiting
_MOST_TASKS = 4096  # at once, since a thread waits for each
_POLICIES_KEPT = 128  # by a worker
_CONNECT_SECONDS = 5

Submit = Callable[..., Future[Any]]  # (function, *arguments)


class _Module(NamedTuple):
    """Code that a worker imports for itself."""

    name: str
    root: str  # the folder that it was imported from
    digest: str


@contextmanager
def connect(
    address: str, game: Game, policies: Iterable[str], cores: int = 1, gpus: int = 0
) -> Iterator[Submit]:
    """Joins the cluster, unless this process is in one already. Leaving cancels unfinished work.

    Each task needs `cores` and `gpus`. It finds `game` registered, and can load `policies` by name.
    """
    names = [type(game).__module__, *(n.partition(":")[0] for n in policies if is_imported(n))]
    modules = list(filter(None, map(_describe_module, dict.fromkeys(names))))
    setting = addams_env.__version__, modules, _pack(type(game), game.name)
    is_joining = not ray.is_initialized()
    if is_joining:
        _join(address)
    # Ray's own retries have no limit for a task that was killed for its memory.
    remote = ray.remote(num_cpus=cores, num_gpus=gpus, max_retries=0)(_call)
    waiting, leaving = ThreadPoolExecutor(_MOST_TASKS, "ray"), Future[None]()

    def run(*call: Any, retries: int = _RETRIES) -> Any:
        task = remote.remote(*setting, *call)
        wait([result := task.future(), leaving], return_when=FIRST_COMPLETED)
        if leaving.done():
            return ray.cancel(task)
        try:
            return result.result()
        except ray.exceptions.RayError as error:
            if isinstance(error, ray.exceptions.RayTaskError) or not retries:
                raise
        return run(*call, retries=retries - 1)

    try:
        _require_room(address, cores, gpus)
        yield functools.partial(waiting.submit, run)
    except ray.exceptions.RayError as error:
        cause = getattr(error, "cause", error)
        if isinstance(cause, AddamsError):
            raise cause from error
        raise AddamsError(f"the Ray cluster at {address} failed: {cause}") from error
    finally:
        leaving.set_result(None)
        waiting.shutdown(cancel_futures=True)
        if is_joining:
            ray.shutdown()


@contextmanager
def ray_workers(address: str, game: Game, entrants: Sequence[Entrant]) -> Iterator[Workers]:
    """Each policy is sent once, however many matches it plays."""
    with connect(address, game, [entrant.source for entrant in entrants]) as submit:
        sent = {entrant: ray.put(_pack_entrant(entrant, game)) for entrant in entrants}

        def play(match: Match, index: int) -> Future[Chunk]:
            unseated = _pack(dataclasses.replace(match, entrants=()), game.name)
            return submit(_play, unseated, index, *(sent[entrant] for entrant in match.entrants))

        yield Workers(play, int(ray.cluster_resources()["CPU"]) * _TASKS_PER_CORE)


def _join(address: str) -> None:
    try:
        if address != "auto":  # Ray would keep trying a wrong address for minutes
            parts = urlsplit(address if "://" in address else f"//{address}")
            if not (parts.hostname and parts.port):
                raise ValueError("expected HOST:PORT, ray://HOST:PORT or auto")
            socket.create_connection((parts.hostname, parts.port), _CONNECT_SECONDS).close()
        ray.init(address=address, logging_level=logging.ERROR)
    except (OSError, ValueError, RuntimeError) as error:
        raise AddamsError(f"no Ray cluster at {address} can be joined: {error}") from None


def _require_room(address: str, cores: int, gpus: int) -> None:
    """Ray would wait for ever for a larger node."""
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    if not any(node.get("CPU", 0) >= cores and node.get("GPU", 0) >= gpus for node in nodes):
        needs = f"{cores} CPU and {gpus} GPU"
        raise AddamsError(f"a task needs {needs}, and no node of the cluster at {address} has that")


def _describe_module(name: str) -> _Module | None:
    """None for a script or a notebook, whose code is sent whole."""
    file = getattr(sys.modules.get(name), "__file__", None)
    if name == "__main__" or file is None:
        return None
    path = Path(file).absolute()
    root = path.parents[name.count(".") + (path.stem == "__init__")]
    return _Module(name, str(root), hashlib.sha256(path.read_bytes()).hexdigest())


def _pack(value: object, name: str) -> bytes:
    """As bytes, since Ray makes arrays read-only and Numba would compile again for those."""
    try:
        return cloudpickle.dumps(value)
    except Exception as error:  # pickling runs the user's own code
        raise AddamsError(f"cannot send {name} to Ray ({error}); import it from a module") from None


def _pack_entrant(entrant: Entrant, game: Game) -> bytes:
    left_behind: Any = None  # a worker imports module:attribute for itself
    if is_imported(entrant.source):
        entrant = dataclasses.replace(entrant, policy=left_behind)
    return _pack((entrant, game), entrant.name)


# The rest runs on a worker.


def _call(
    version: str, modules: list[_Module], kind: bytes, function: Callable[..., Any], *arguments: Any
) -> Any:
    if version != addams_env.__version__:
        raise AddamsError(f"a worker has addams-env {addams_env.__version__}, not {version}")
    for module in modules:
        _import_same(module)
    addams_env.register_game(cloudpickle.loads(kind))
    return function(*arguments)


@functools.cache
def _import_same(sent: _Module) -> None:
    if sent.root not in sys.path:
        sys.path.append(sent.root)
    try:
        importlib.import_module(sent.name)
    except ImportError as error:
        raise AddamsError(f"a worker cannot import {sent.name}: {error}") from None
    found = _describe_module(sent.name)
    if found is None or found.digest != sent.digest:
        raise AddamsError(f"a worker's copy of {sent.name} differs from ours")


def _play(unseated: bytes, index: int, *entrants: bytes) -> Chunk:
    seated = tuple(map(_unpack_entrant, entrants))
    return dataclasses.replace(cloudpickle.loads(unseated), entrants=seated).play(index)


@functools.lru_cache(maxsize=_POLICIES_KEPT)
def _unpack_entrant(packed: bytes) -> Entrant:
    sent, game = cloudpickle.loads(packed)
    entrant = sent if sent.policy is not None else enter(sent.name, sent.source, game)
    if entrant.digest != sent.digest:
        raise AddamsError(f"policy {sent.name}: a worker's copy of {sent.source} differs from ours")
    warm_up(entrant.policy, game)
    return entrant
