"""A network in training: running it on decisions, and freezing it as a policy."""

import copy
import io
import json
import tempfile
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor, nn

from addams_agents.errors import NotFiniteError
from addams_agents.policies.clues import ClueReader
from addams_agents.policies.loader import import_named, load_policy
from addams_agents.policies.network import Network
from addams_agents.policies.scoring import Scored
from addams_agents.policies.weights import Tensors
from addams_agents.training.experience import Experience
from addams_agents.training.networks import CLUE_GAIN, ClueNetwork, FieldNetwork, Perceptron
from addams_agents.training.schema import ARCHITECTURES, Config
from addams_agents.training.sharing import Rows, in_parts
from addams_agents.training.structure import Structure
from addams_agents.training.structure_v1 import GuessedStructure
from addams_env import AddamsError, Batch, random_policy
from addams_env.runtime.threads import checked_threads
from addams_env.support.extras import import_extra
from addams_env.support.files import write_file

_STRUCTURES = {"fields": Structure, "fields-v1": GuessedStructure}
_MAX_DEFAULT_THREADS = 4  # networks this small gain nothing from more
_MIN_ROWS_PER_THREAD = 512
_TRIAL_GAMES, _TRIAL_STEPS = 7, 10  # in which a stored network must match the one in training
_BFLOAT16_FLAGS = ("bf16", "avx512_bf16", "amx_bf16")  # without one, it is emulated and slow
_MIN_WEIGHTS_FOR_BFLOAT16 = 15_000  # with fewer, converting costs more than it saves


class Frozen(NamedTuple):
    """A network's weights at one moment."""

    policy: Any
    tensors: Tensors  # from which `Agent.freeze` makes it again


class Agent:
    """The network that a recipe asks for, on its device and in its precision."""

    def __init__(self, config: Config, sources: Mapping[str, str] | None = None) -> None:
        self._sources = sources or {}
        self.game, self._settings = config.build_game(), config.network
        self.device, self.threads = checked_device(config.device), _thread_count(config)
        has_clues = self._settings.inputs.startswith("clues")
        self.reader = (
            ClueReader(self.game, self.threads, self._settings.inputs) if has_clues else None
        )
        self.network = self._build().to(self.device)
        self.memory_size: int = getattr(self.network, "memory_size", 0)
        is_auto = config.precision == "auto"
        is_halved = self._gains_from_bfloat16() if is_auto else config.precision == "bfloat16"
        self._type = torch.bfloat16 if is_halved else torch.float32
        # A user's network may not be safe in our threads, so it gets torch's.
        is_ours = self._settings.architecture in ARCHITECTURES
        self.torch_threads = 1 if is_ours else self.threads
        self._weights = list(self.network.parameters())
        self._can_share = is_ours and self.device.type == "cpu" and not self.memory_size

    def load_policy(self, name: str) -> Any:
        """A policy that the recipe names. Of a file, this is the run's own copy."""
        return load_policy(self._sources.get(name, name), self.game, threads=self.threads)

    def share(self, function: Rows, rows: int) -> list[Tensor]:
        """`function` of a slice of rows, for all of them, on several threads where that pays."""
        parts = min(self.threads, rows // _MIN_ROWS_PER_THREAD)
        if parts < 2 or not self._can_share:
            return list(function(slice(None)))
        self._can_share = False  # so that the parts aren't split again
        try:
            return in_parts(function, rows, parts, self._weights)
        finally:
            self._can_share = True

    def tensor(self, array: Any) -> Tensor:
        return torch.as_tensor(array, device=self.device)

    def run(self, inputs: Any, masks: Any, *memory: Any, network: Any = None) -> list[Tensor]:
        """Scores, values and any next memory, as float32. `network` may be a copy of its own."""

        def on(rows: slice) -> list[Tensor]:
            given = self.tensor(inputs[rows])
            given = given if self.reader else given.to(self._type)
            rest = self.tensor(masks[rows]).bool(), *(self.tensor(part[rows]) for part in memory)
            with torch.autocast(self.device.type, torch.bfloat16, self._type == torch.bfloat16):
                outputs = (self.network if network is None else network)(given, *rest)
            return [output.float() for output in outputs]

        return self.share(on, len(masks)) if network is None else on(slice(None))

    def recall(self, experience: Experience, rows: ndarray) -> list[Tensor]:
        """Scores and values for rows of experience, to learn from.

        Where a row follows the one before it, gradients flow back through the memory.
        """
        if not self.memory_size:
            return self.run(experience.inputs.take(rows, 0), experience.action_mask.take(rows, 0))
        follows = np.append(
            False, (experience.following[rows[:-1]] == rows[1:]) & (rows[:-1] != rows[1:])
        )
        places = np.flatnonzero(~follows)
        memory = self.tensor(experience.notes["memory"][rows[places]])
        order, outputs = [], []
        while len(places):
            seen = experience.inputs[rows[places]], experience.action_mask[rows[places]]
            *output, memory = self.run(*seen, memory)
            order.append(places)
            outputs.append(output)
            goes_on = np.append(follows, False)[places + 1]
            places, memory = places[goes_on] + 1, memory[self.tensor(goes_on)]
        back = self.tensor(np.concatenate(order).argsort())
        return [torch.cat(parts)[back] for parts in zip(*outputs, strict=True)]

    def freeze(self, tensors: Tensors | None = None) -> Frozen:
        """A policy that plays by the present weights, or by those of an earlier `Frozen`."""
        if self._settings.is_plain:
            tensors = tensors or self._scale_clues(tensors_of(self.network), CLUE_GAIN)
            tensors = {name: t for name, t in tensors.items() if not name.startswith("critic")}
            policy = Network(self.game, self._settings.inputs, tensors, threads=self.threads)
            return Frozen(policy, tensors)
        tensors = tensors or tensors_of(self.network)
        if not all(np.isfinite(tensor).all() for tensor in tensors.values()):
            raise NotFiniteError("the network holds values that aren't finite numbers")
        scorer = self._actor(tensors).score
        return Frozen(Scored(self.game, scorer, self.memory_size, False), tensors)

    def start_from(self, tensors: Tensors) -> None:
        """Take a `Frozen`'s weights. A plain one has no critic, and may be for another board."""
        if self._settings.is_plain:
            own, tensors = tensors_of(self.network), dict(tensors)
            for name in ("head.weight", "head.bias") if self.reader else ():
                if len(tensors[name]) != len(own[name]):  # other actions, but the same clues
                    clues = self.reader.clue_count  # type: ignore[union-attr]
                    tensors[name] = np.concatenate([own[name][:-clues], tensors[name][-clues:]])
            critic = {name: t for name, t in own.items() if name.startswith("critic")}
            tensors = self._scale_clues(critic | tensors, 1 / CLUE_GAIN)
        load_into(self.network, tensors)

    def save(self, frozen: Frozen, path: Path) -> None:
        if self._settings.is_plain:
            frozen.policy.save(path, replace=True)
        else:
            write_file(path, self._as_onnx(frozen), replace=True)

    def require_sound(self) -> None:
        """Refuses a network that doesn't fit the game, or that can't be stored."""
        actions, size = len(self.game.action_names), self.game.observation_layout.size
        memory = [(2, self.memory_size)] * bool(self.memory_size)
        wanted = [(2, actions), (2,), *memory]
        try:
            self.network.eval()
            outputs = self.run(*map(torch.ones, [(2, size), (2, actions), *memory]))
            if (shapes := [tuple(output.shape) for output in outputs]) != wanted:
                raise ValueError(f"two rows must give outputs of shapes {wanted}, not {shapes}")
            self._require_same_when_stored()
        except Exception as error:  # the user's own code may raise anything
            raise AddamsError(f"network {self._settings.architecture}: {error}") from error

    def _require_same_when_stored(self) -> None:
        """An export follows one run of `forward`, so whatever Python decided there is fixed."""
        frozen, rng = self.freeze(), np.random.default_rng(0)
        with tempfile.TemporaryDirectory() as folder:
            self.save(frozen, path := Path(folder, "network.onnx"))
            stored: Any = load_policy(path, self.game)
        games = Batch(self.game, _TRIAL_GAMES, seed=0, threads=1)
        seen, memory = games.reset()[:2], np.zeros((_TRIAL_GAMES, self.memory_size), np.float32)
        for _ in range(_TRIAL_STEPS):
            found = stored.scorer(*seen, memory)[0]
            wanted, memory = frozen.policy.scorer(*seen, memory)
            if found.shape != wanted.shape or not np.allclose(found, wanted, 1e-3, 1e-3):
                raise ValueError(
                    "stored as ONNX, it gives other scores; "
                    "`forward` must not use `if`, `len`, `item` or NumPy on its inputs"
                )
            seen = games.step(random_policy(*seen, rng))[:2]

    def _as_onnx(self, frozen: Frozen) -> bytes:
        reading = import_extra("addams_agents.policies.onnx_model", "onnx")
        inputs = {
            "observation": torch.zeros(2, self.game.observation_layout.size),
            reading.MASK: torch.ones(2, len(self.game.action_names), dtype=torch.bool),
        }
        outputs = ["scores"]
        if self.memory_size:
            inputs[reading.MEMORY] = torch.zeros(2, self.memory_size)
            outputs.append(reading.NEXT_MEMORY)
        with warnings.catch_warnings(action="ignore"):  # the newer exporter takes seconds a save
            torch.onnx.export(
                self._actor(frozen.tensors),
                tuple(inputs.values()),
                content := io.BytesIO(),  # type: ignore[arg-type]
                input_names=list(inputs),
                output_names=outputs,
                dynamic_axes={name: {0: "rows"} for name in [*inputs, *outputs]},
                dynamo=False,
            )
        graph = reading.onnx.load_model_from_string(content.getvalue())
        reading.onnx.helper.set_model_props(graph, {reading.FIT: json.dumps(self.game.fit)})
        return graph.SerializeToString()

    def _actor(self, tensors: Tensors) -> "_Actor":
        network = copy.deepcopy(self.network).cpu().requires_grad_(False)
        load_into(network, tensors)
        return _Actor(network)

    def _build(self) -> nn.Module:
        game, settings = self.game, self._settings
        if self.reader:
            return ClueNetwork(self.reader, settings.layers)
        if settings.architecture in _STRUCTURES:
            return FieldNetwork(
                _STRUCTURES[settings.architecture](game), settings.layers, settings.memory
            )
        if settings.architecture == "perceptron":
            sizes = game.observation_layout.size, settings.layers, len(game.action_names)
            return Perceptron(*sizes, memory=settings.memory)
        build = import_named("network", settings.architecture)
        if not isinstance(network := callable(build) and build(game), nn.Module):
            raise AddamsError(f"{settings.architecture}(game) must return a torch module")
        if not list(network.parameters()):
            raise AddamsError(f"network {settings.architecture}: it has no weights to train")
        return network

    def _scale_clues(self, tensors: Tensors, factor: float) -> Tensors:
        for name in ("head.weight", "head.bias"):
            tensors[name] = tensors[name].copy()
            tensors[name][len(self.game.action_names) :] *= factor
        return tensors

    def _gains_from_bfloat16(self) -> bool:
        if self._settings.architecture in _STRUCTURES:  # its layers are many, and each is small
            return False
        weights = sum(parameter.numel() for parameter in self.network.parameters())
        is_native = any(map(torch.cpu.get_capabilities().get, _BFLOAT16_FLAGS))
        return self.device.type == "cpu" and is_native and weights >= _MIN_WEIGHTS_FOR_BFLOAT16


class _Actor(nn.Module):
    """A network without its values."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network
        self.eval()

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        scores, _, *memory = self.network(*inputs)
        return scores, *memory

    def score(self, seen: ndarray, masks: ndarray, memory: ndarray) -> tuple[ndarray, ndarray]:
        given = [torch.tensor(seen).float(), torch.tensor(masks).bool()]
        scores, *after = self(*given, *[torch.tensor(memory)] * bool(memory.shape[1]))
        return scores.numpy(), after[0].numpy() if after else memory


def tensors_of(module: nn.Module) -> Tensors:
    return {name: tensor.cpu().numpy().copy() for name, tensor in module.state_dict().items()}


def load_into(module: nn.Module, tensors: Mapping[str, ndarray]) -> None:
    module.load_state_dict({name: torch.tensor(array) for name, array in tensors.items()})


def _thread_count(config: Config) -> int:
    """torch's own default respects OMP_NUM_THREADS, and ours a container's quota."""
    cores = min(checked_threads(None), torch.get_num_threads(), _MAX_DEFAULT_THREADS)
    return config.threads or cores


def checked_device(name: str) -> torch.device:
    """SB3 would fall back to the CPU in silence."""
    try:
        return torch.zeros(1, device=name).cpu().to(name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).splitlines()[0]
        raise AddamsError(f"device {name!r} cannot be used here: {cause}") from None
