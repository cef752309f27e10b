"""A tournament described in a TOML file."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from pydantic import StrictBool, StrictInt, ValidationError, field_validator

from addams_agents.policies.loader import NEWEST, VERSIONED
from addams_env import AddamsError, catalog
from addams_env.support.checks import quoted, unknown
from addams_env.support.files import PathLike, Schema, exists, read_toml, validate


class _Config(Schema):
    game: str
    policies: dict[str, str | list[str]] | list[str]
    options: dict[str, Any] | None = None
    games: StrictInt | None = None
    precision: float | None = None
    seed: StrictInt | None = None
    mixed: StrictBool | None = None
    adjust_luck: StrictBool | None = None
    deterministic: StrictBool | None = None
    chunk_games: StrictInt | None = None

    @field_validator("policies", mode="wrap")
    @classmethod
    def _explain_policies(cls, given: Any, check: Callable[[Any], Any]) -> Any:
        """Pydantic would complain once for each type in the union."""
        try:
            return check(given)
        except ValidationError:
            wanted = "a list of names, or a table of names or lists of names"
            raise ValueError(f"must be {wanted}, not {quoted(given)}") from None


def read_config(path: PathLike) -> dict[str, Any]:
    """Arguments for `tournament`. A path is looked for beside the file first."""
    arguments = validate(_Config, read_toml(path), path).model_dump(exclude_none=True)
    options = arguments.pop("options", {})
    for option in options:
        if option not in catalog.all_options():
            raise AddamsError(f"{path}: options: {unknown('key', option, catalog.all_options())}")

    def locate(given: Any) -> Any:
        if isinstance(given, list):
            return [locate(name) for name in given]
        if not isinstance(given, str):  # embedded data
            return given
        beside = Path(path).parent / given
        is_shipped = given in (*NEWEST, *VERSIONED)
        return str(beside) if given and not is_shipped and exists(beside) else given

    policies = arguments["policies"]
    if isinstance(policies, list):
        arguments["policies"] = locate(policies)
    else:
        arguments["policies"] = {method: locate(given) for method, given in policies.items()}
    return (
        arguments | options | {key: locate(options[key]) for key in catalog.file_options(options)}
    )
