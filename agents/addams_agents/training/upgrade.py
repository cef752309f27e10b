"""Settings of format 1, as 0.3.0 and earlier stored them in recipes, runs and sweeps."""

from typing import Any

from addams_agents.training.schema import (
    SELF_PLAY,
    SNAPSHOTS,
    Config,
    Count,
    LearningConfig,
    Proportion,
    SnapshotConfig,
)
from addams_env import AddamsError
from addams_env.support.files import Schema, validate

_HEURISTIC_SHARE, _HEURISTIC_SHARE_BY_DEFAULT = 0.25, 0.5  # with a `self_play` table, and without


class _SelfPlay(Schema):
    """Who played the seats of `self-play`."""

    snapshots: Count = SnapshotConfig().count
    snapshot_every: Count = SnapshotConfig().every
    heuristic_share: Proportion | None = None
    live_share: Proportion | None = None


def is_old_recipe(typed: dict[str, Any]) -> bool:
    """Format 1 had no `format` key, and no `learning` or `snapshots` table."""
    return not typed.keys() & {"format", "learning", "snapshots"}


def with_moved_keys(settings: dict[str, Any], is_old: bool = False) -> dict[str, Any]:
    """The settings that all learners share were in `ppo`."""
    settings = dict(settings)
    if isinstance(ppo := settings.get("ppo"), dict):
        shared = {key: ppo[key] for key in ppo.keys() & LearningConfig.model_fields.keys()}
        settings["ppo"] = {key: value for key, value in ppo.items() if key not in shared}
        if shared and isinstance(own := settings.get("learning", {}), dict):
            settings["learning"] = shared | own
    network = settings.get("network")
    if is_old and isinstance(network, dict) and network.get("architecture") == "fields":
        settings["network"] = network | {"architecture": "fields-v1"}
    return settings


def with_self_play(config: Config, table: Any, has_heuristic: bool, source: object) -> Config:
    """`self-play` among the opponents stood for a mix, which the table `self_play` described."""
    given = validate(_SelfPlay, table, f"{source}: self_play")
    heuristic, live = given.heuristic_share, given.live_share
    if heuristic is None:
        heuristic = has_heuristic * (_HEURISTIC_SHARE if table else _HEURISTIC_SHARE_BY_DEFAULT)
    if live is None:
        live = 0 if table.keys() & {"snapshots", "snapshot_every"} else 1 - heuristic
    if (rest := round(1 - heuristic - live, 9)) < 0:
        raise AddamsError(f"{source}: self_play: heuristic_share and live_share add up to over 1")
    weights = dict(config.opponent_weights)
    own = weights.pop(SELF_PLAY, 0)
    for name, share in (SELF_PLAY, live), (SNAPSHOTS, rest), ("heuristic-v1", heuristic):
        if own and share:
            weights[name] = weights.get(name, 0) + own * share
    changes = {
        "opponents": weights,
        "snapshots": {"count": given.snapshots, "every": given.snapshot_every},
        "evaluation": dict(config.evaluation) | {"against": config.evaluation_opponent},
    }
    return validate(Config, dict(config) | changes, source)


def stored_config(stored: dict[str, Any], source: object) -> Config:
    """From all the settings of a run or a sweep, in any format."""
    if "self_play" not in stored:
        return validate(Config, stored, source)
    settings = with_moved_keys(stored, is_old=True)
    settings.setdefault("precision", "float32")  # 0.2.0 had no other
    table = {"live_share": 0.0} | settings.pop("self_play")
    settings["ppo"]["pull"] = 0.0
    return with_self_play(validate(Config, settings, source), table, True, source)
