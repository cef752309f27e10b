"""Where a network runs: its device, its threads and its precision."""

import contextlib

import torch
from torch import nn

from addams_agents.training.catalog import LEARNERS
from addams_agents.training.networks import STRUCTURES
from addams_agents.training.schema import Config
from addams_env import AddamsError
from addams_env.runtime.threads import checked_threads

_MAX_DEFAULT_THREADS = 4  # networks this small gain nothing from more
_MIN_WEIGHTS_FOR_BFLOAT16 = 15_000  # with fewer, converting costs more than it saves
_MAX_WEIGHTS_FOR_SKIPPING = 250_000  # with more, torch's large products are quicker


def checked_device(name: str) -> torch.device:
    """SB3 would fall back to the CPU in silence."""
    try:
        return torch.zeros(1, device=name).cpu().to(name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).splitlines()[0]
        raise AddamsError(f"device {name!r} cannot be used here: {cause}") from None


def thread_count(config: Config) -> int:
    """torch's own default respects OMP_NUM_THREADS, and ours a container's quota."""
    cores = min(checked_threads(None), torch.get_num_threads(), _MAX_DEFAULT_THREADS)
    return config.threads or cores


def can_skip_zeros(config: Config, network: nn.Module) -> bool:
    """Whether `SparseLayers` can run it, and is quicker than torch.

    It never calls the network, so it would miss what a user's learner freezes, hooks or replaces.
    """
    settings, weights = config.network, sum(each.numel() for each in network.parameters())
    is_ours = config.learner in LEARNERS
    is_fitting = is_ours and settings.is_plain and settings.inputs == "observation"
    is_on_cpu = torch.device(config.device).type == "cpu" and config.precision != "bfloat16"
    return is_fitting and is_on_cpu and weights <= _MAX_WEIGHTS_FOR_SKIPPING


def precision_for(config: Config, network: nn.Module) -> torch.dtype:
    """`auto` times nothing, so that a seed repeats on one machine."""
    if config.precision != "auto":
        return getattr(torch, config.precision)
    has_large_layers = (
        config.network.architecture not in STRUCTURES  # those have many small ones
        and sum(weights.numel() for weights in network.parameters()) >= _MIN_WEIGHTS_FOR_BFLOAT16
    )
    gains = has_large_layers and torch.device(config.device).type == "cpu" and _has_fast_bfloat16()
    return torch.bfloat16 if gains else torch.float32


def _has_fast_bfloat16() -> bool:
    """Without both oneDNN and the CPU's own instructions, torch emulates it, and is far slower."""
    backend, checks = torch.backends.mkldnn, torch.ops.mkldnn
    with contextlib.suppress(AttributeError):  # torch 2.8 has only private checks, which may go
        if backend.is_available() and backend.enabled and checks._is_mkldnn_bf16_supported():
            # On ARM the quick code is ACL's. On x86 that check also passes for emulation.
            return checks._is_mkldnn_acl_supported() or torch.cpu._is_avx512_bf16_supported()
    return False
