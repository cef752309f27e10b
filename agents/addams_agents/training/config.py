"""Loading a recipe: the defaults that suit its game and learner, a TOML file and overrides."""

import functools
from numbers import Real
from typing import Any

from addams_agents.games.catalog import default_policy, knowledge_class
from addams_agents.policies.champions import has_champion, network_champion_for
from addams_agents.policies.loader import full_name, network_name
from addams_agents.policies.weights import FEATURE_INPUTS
from addams_agents.training.catalog import learner_kind
from addams_agents.training.schema import ARCHITECTURES, Config
from addams_agents.training.start import read_start
from addams_agents.training.upgrade import is_old_recipe, with_moved_keys, with_self_play
from addams_env import AddamsError, Game, catalog
from addams_env.support.checks import quoted, tidy_name
from addams_env.support.files import PathLike, read_toml, validate

DEFAULT_MINUTES = 10.0
_SCHEDULES = ("learning", "learning_rate"), ("ppo", "entropy")  # each ends at its `final_` key


def load_config(path: PathLike | None = None, **overrides: Any) -> Config:
    """Return the checked settings of a training run.

    Args:
        path: A recipe's TOML file. Its settings override the game's defaults.
        **overrides: Settings that override both, such as `game`, `steps` or `ppo={"pull": 0}`.
    """
    source = path or "settings"
    typed = read_toml(path) if path else {}
    options = typed.get("options")
    if path and isinstance(options, dict):
        options |= catalog.files_beside(path, options)
    named, wanted = (tidy_name(layer.get("game")) for layer in (typed, overrides))
    for layer in (typed, overrides):
        if "game" in layer:
            layer["game"], preset = catalog.spelled_out(layer["game"])
            if preset and isinstance(given := layer.get("options", {}), dict):
                layer["options"] = preset | given
    if isinstance(named, str) and wanted and named not in (wanted, overrides["game"]):
        raise AddamsError(f"{source} is a recipe for {named}, not {wanted}")
    is_old = path is not None and is_old_recipe(typed)
    typed, overrides = with_moved_keys(typed, is_old), with_moved_keys(overrides)
    if "steps" in overrides or "minutes" in overrides:
        typed = {key: value for key, value in typed.items() if key not in ("steps", "minutes")}
    settings = _merge(typed, overrides)
    if "steps" not in settings:
        settings.setdefault("minutes", DEFAULT_MINUTES)
    self_play = settings.pop("self_play", {} if is_old else None)
    config = validate(Config, _merge(_defaults(settings, is_old), settings), source)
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
    if config.init and config.network.inputs != FEATURE_INPUTS:
        settings["init"] = network_name(config.init, game)
        config = config.model_copy(update={"init": settings["init"]})
    settings = _merge(_implied(config, settings, game), settings)
    defaults = _defaults(settings, is_old)
    settings = _merge(_merge(defaults, settings), _final_values(defaults, typed, overrides))
    config = validate(Config, settings, source)
    if self_play is not None:
        has_heuristic = default_policy(type(game)) == "heuristic"
        is_search = config.network.inputs == FEATURE_INPUTS
        config = with_self_play(config, self_play, has_heuristic and not is_search, source)
        if "self_play" not in overrides:  # what is typed beside an old recipe has today's meaning
            given = {key: overrides[key] for key in overrides.keys() & {"opponents", "snapshots"}}
            config = validate(Config, _merge(config.model_dump(), given), source)
    return config.model_copy(update={"options": game.json_options()})


def _defaults(settings: dict[str, Any], is_old: bool) -> dict[str, Any]:
    """Those that suit the game, the learner and the network. The settings aren't checked yet."""
    name, network = settings.get("game"), settings.get("network")
    kind = catalog.REGISTERED.get(name, Game) if isinstance(name, str) else Game
    knowledge, network = knowledge_class(kind), network if isinstance(network, dict) else {}
    on_clues = str(network.get("inputs")).startswith("clues")
    layers = learner_kind(settings.get("learner")).defaults(knowledge, on_clues or is_old)
    if is_old:
        is_perceptron = tidy_name(network.get("architecture", "perceptron")) == "perceptron"
        had_clues = knowledge.clues and is_perceptron and not network.get("memory")
        inputs = "clues-v1" if had_clues else "observation"
        layers.insert(0, {"network": {"inputs": inputs}, "ppo": {"pull": 0.0}})
    elif network.get("memory") and knowledge.aligned:
        layers.append({"network": {"architecture": "perceptron"}})
    return functools.reduce(_merge, layers)


def _implied(config: Config, given: dict[str, Any], game: Game) -> dict[str, Any]:
    """The defaults that depend on other settings."""
    implied: dict[str, Any] = {}
    shares = config.seat_shares
    if (shares.live or shares.snapshots) and not config.evaluation.against:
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
    finals = {}
    for table, first in _SCHEDULES:
        values, final = dict(Config.model_fields[table].default), f"final_{first}"
        for given in (dict(layer.get(table, {})) for layer in layers):
            given = {key: value for key, value in given.items() if isinstance(value, Real)}
            if first in given and values[final] <= values[first]:
                values[final] = min(values[final], given[first])
            values |= given
        finals[table] = {final: values[final]}
    return finals


def _merge(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """Each table's keys are replaced one by one, and each key's value as a whole."""
    merged = dict(base)
    for key, value in changes.items():
        is_table = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = base[key] | value if is_table and key != "opponents" else value
    return merged
