"""A game's options, as a typed model. Keywords, the command line and configs all derive from it."""

from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

import pydantic
from pydantic.fields import FieldInfo

from addams_env.support.checks import one_of, tidy_name, whole_number
from addams_env.support.files import Schema

MAX_CYCLES_LIMIT = 1_000_000
FILE = "file"  # in an option's Annotated type: text given for it, or in a list for it, is a path


class Options(Schema):
    """A game's model extends this. Each option has a default and a description."""

    model_config = pydantic.ConfigDict(validate_default=True)

    players: int = pydantic.Field(2, ge=2, le=2, description="The number of players.")
    max_cycles: int = pydantic.Field(
        2000, ge=1, le=MAX_CYCLES_LIMIT, description="The time limit, in duels, spins or turns."
    )
    position: Annotated[Any, FILE] = pydantic.Field(  # the game checks it, after its other options
        None, description="The file of a position from which every game starts."
    )

    @pydantic.field_validator("*", mode="before")
    @classmethod
    def _check_plainly(cls, value: Any, info: pydantic.ValidationInfo) -> Any:
        """Pydantic would take 2.0 and True for whole numbers, and suggests no near name."""
        name = str(info.field_name)
        values = allowed_values(cls.model_fields[name])
        if isinstance(values, range):
            return whole_number(name, value, values[0], values[-1])
        return one_of(name, tidy_name(value), values) if values else value


def names_a_file(value: Any) -> bool:
    """Of a FILE option's value, which may instead hold all of its data."""
    return any(isinstance(each, str) for each in (value if isinstance(value, list) else [value]))


def in_folder(folder: Path, value: Any) -> Any:
    """A FILE option's value, with its paths taken from `folder`."""
    if isinstance(value, list):
        return [folder / each if isinstance(each, str) else each for each in value]
    return folder / value


def allowed_values(option: FieldInfo) -> range | tuple[str, ...]:
    """Of an integer with `ge` and `le`, or a Literal of names. Empty for any other option."""
    limits = {
        key: getattr(m, key) for m in option.metadata for key in ("ge", "le") if hasattr(m, key)
    }
    if option.annotation is int and len(limits) == 2:
        return range(limits["ge"], limits["le"] + 1)
    names = get_args(option.annotation) if get_origin(option.annotation) is Literal else ()
    return names if all(isinstance(name, str) and name == tidy_name(name) for name in names) else ()


def describe_values(option: FieldInfo) -> str:
    """Such as `2 to 4; default 2`."""
    values, default = allowed_values(option), option.get_default(call_default_factory=True)
    listed = f"{values[0]:,} to {values[-1]:,}" if isinstance(values, range) else ", ".join(values)
    shown = "none" if default is None else getattr(default, "name", default)
    return f"{listed}; default {shown}".removeprefix("; ")
