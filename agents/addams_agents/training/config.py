"""Loading a recipe: the defaults that suit its game and learner, a TOML file and overrides."""

import functools
from numbers import Real
from typing import Any

from addams_agents.games.catalog import knowledge_class
from addams_agents.policies.champions import has_champion, network_champion_for
from addams_agents.policies.loader import full_name, network_name
from addams_agents.policies.weights import FEATURE_INPUTS
from addams_agents.training.catalog import learner_kind
from addams_agents.training.schema import ARCHITECTURES, SELF_PLAY, Config, PPOConfig
from addams_agents.training.start import read_start
from addams_env import AddamsError, Game, catalog
from addams_env.support.checks import quoted, tidy_name
from addams_env.support.files import PathLike, read_toml, validate

DEFAULT_MINUTES = 10.0
# A live seat adds decisions to learn from, so with less, few of them would face the heuristic.
_HEURISTIC_SHARE_BESIDE_LIVE_SEATS = 0.5
_SCHEDULES = {"learning_rate": "final_learning_rate", "entropy": "final_entropy"}


def load_config(path: PathLike | None = None, **overrides: Any) -> Config:
    """The game's defaults, then a TOML file, then `overrides`. The edition gets embedded."""
    source = path or "settings"
    typed = read_toml(path) if path else {}
    options = typed.get("options")
    if path and isinstance(options, dict):
        options |= catalog.files_beside(path, options)
    for layer in (typed, overrides):
        if "game" in layer:
            layer["game"] = tidy_name(layer["game"])
    named = typed.get("game")
    if isinstance(named, str) and overrides.get("game", named) != named:
        raise AddamsError(f"{source} is a recipe for {named}, not {overrides['game']}")
    if "steps" in overrides or "minutes" in overrides:
        typed = {key: value for key, value in typed.items() if key not in ("steps", "minutes")}
    settings = _merge(typed, overrides)
    if "steps" not in settings:
        settings.setdefault("minutes", DEFAULT_MINUTES)
    name = settings.get("game")
    kind = catalog.REGISTERED.get(name, Game) if isinstance(name, str) else Game
    learner = learner_kind(settings.get("learner"))
    defaults = functools.reduce(_merge, learner.defaults(knowledge_class(kind)))
    network = settings.get("network")
    if isinstance(network, dict) and not _is_plain(network):
        defaults = _merge(defaults, {"network": {"inputs": "observation"}})
    config = validate(Config, _merge(defaults, settings), source)
    try:
        game = config.build_game()
    except AddamsError as error:
        raise AddamsError(f"{path}: {error}" if path else error) from None
    if not game.properties.has_choices:
        others = [name for name, kind in catalog.REGISTERED.items() if kind.properties.has_choices]
        raise AddamsError(
            f"{game.name} offers no choices, so there is nothing to learn. "
            f"Train on {', '.join(others)}"
        )
    if config.init and FEATURE_INPUTS not in learner.inputs:
        settings["init"] = network_name(config.init, game)
        config = config.model_copy(update={"init": settings["init"]})
    implied = _implied(config, settings, game)
    finals = {"ppo": _final_values(defaults, typed, overrides)}
    config = validate(
        Config, functools.reduce(_merge, [defaults, implied, settings, finals]), source
    )
    return config.model_copy(update={"options": game.json_options()})


def _implied(config: Config, given: dict[str, Any], game: Game) -> dict[str, Any]:
    """The defaults that depend on other settings."""
    implied: dict[str, Any] = {}
    seats, share = dict(given.get("self_play", {})), config.self_play.heuristic_share
    if share and not seats:
        share = _HEURISTIC_SHARE_BESIDE_LIVE_SEATS
    if not seats.keys() & {"snapshots", "snapshot_every"}:
        implied["self_play"] = {"heuristic_share": share, "live_share": 1 - share}
    if SELF_PLAY in config.opponent_weights and not config.evaluation.against:
        rival = network_champion_for(game)  # a search is slower, and beats nearly every run alike
        judge = full_name(config.evaluation_opponent, game)
        if has_champion(rival, game) and judge != rival:
            implied["evaluation"] = {"rival": rival}
    if config.init:
        implied["network"] = read_start(config.init, game).network
        named = implied["network"].get("architecture", "perceptron")
        if named not in ARCHITECTURES and "architecture" not in given.get("network", {}):
            raise AddamsError(
                f"init: the network of {config.init} is the code {quoted(named)}; "
                "if you trust it, give that as network.architecture"
            )
    return implied


def _final_values(*layers: dict[str, Any]) -> dict[str, Any]:
    """Where each schedule ends. A new first value alone never turns a falling one upwards."""
    ppo = PPOConfig().model_dump()
    for layer in layers:
        table = layer["ppo"] if isinstance(layer.get("ppo"), dict | PPOConfig) else {}
        given = {key: value for key, value in dict(table).items() if isinstance(value, Real)}
        for first, final in _SCHEDULES.items():
            if first in given and ppo[final] <= ppo[first]:
                ppo[final] = min(ppo[final], given[first])
        ppo |= given
    return {final: ppo[final] for final in _SCHEDULES.values()}


def _is_plain(network: dict[str, Any]) -> bool:
    architecture = tidy_name(network.get("architecture", "perceptron"))
    return architecture == "perceptron" and not network.get("memory")


def _merge(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """Each table's keys are replaced one by one, and each key's value as a whole."""
    merged = dict(base)
    for key, value in changes.items():
        is_table = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = base[key] | value if is_table and key != "opponents" else value
    return merged
