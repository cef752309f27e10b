"""Reading the TOML files that people type, and writing files so that nothing is lost."""

import json
import os
import re
import sys
import tempfile
import tomllib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, TypeVar

import pydantic

from addams_env.errors import AddamsError
from addams_env.support.checks import CHOICES, quoted, unknown, without_numpy
from addams_env.support.scratch import scratch_folder

PathLike = str | os.PathLike[str]
MAX_TOML_BYTES = 100_000
MAX_TOML_DEPTH = 32
MAX_PROBLEMS_SHOWN = 5
_TOO_DEEP = f"nested more than {MAX_TOML_DEPTH} deep"
_KEY_PART = r"""[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+'"""
_DEEP_KEY = re.compile(rf"(?:\.[ \t]*+(?:{_KEY_PART})[ \t]*+){{{MAX_TOML_DEPTH}}}")

Model = TypeVar("Model", bound=pydantic.BaseModel)
WholeItem = Annotated[pydantic.StrictInt, pydantic.BeforeValidator(without_numpy)]  # in a list


class Schema(pydantic.BaseModel):
    """An immutable, validated piece of a file. An unknown key is refused with a suggestion.

    NumPy's numbers and arrays count as Python's own.
    """

    model_config = pydantic.ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @pydantic.model_validator(mode="before")
    @classmethod
    def _read_plainly(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        fields = cls.model_fields
        for key in data:
            if key not in fields:
                raise ValueError(unknown("key", key, fields))
        return {key: without_numpy(value) for key, value in data.items()}


def validate(model: type[Model], data: Any, source: object, context: object = None) -> Model:
    """Build `model` from `data`. An error names `source`, the key and the cause."""
    try:
        return model.model_validate(data, context=context)
    except pydantic.ValidationError as error:
        problems = [_explain(problem) for problem in error.errors()[:MAX_PROBLEMS_SHOWN]]
        if (more := error.error_count() - len(problems)) > 0:
            problems.append(f"and {more:,} more")
        raise AddamsError(f"{source}: {'; '.join(_each_list_once(problems))}") from None


def _each_list_once(problems: list[str]) -> Iterator[str]:
    """Several misspelt names would each repeat the same long list of choices."""
    for index, problem in enumerate(problems):
        cause, lead, choices = problem.rpartition(CHOICES)
        comes_again = lead and any(p.endswith(lead + choices) for p in problems[index + 1 :])
        yield cause.removesuffix(".") if comes_again else problem


def _explain(problem: Any) -> str:
    parts = (f"[{part}]" if isinstance(part, int) else f".{part}" for part in problem["loc"])
    key = "".join(parts).removeprefix(".").removesuffix(".[key]")
    cause = problem["msg"].removeprefix("Value error, ")
    names_its_key = isinstance(problem.get("ctx", {}).get("error"), AddamsError)
    return f"{key}: {cause}" if key and not names_its_key else cause


def read_toml(path: PathLike) -> dict[str, Any]:
    return _read(path, "TOML", _parse_toml)


def read_json(path: PathLike) -> Any:
    return _read(path, "JSON", json.loads)


def _parse_toml(text: str) -> dict[str, Any]:
    if _DEEP_KEY.search(text):  # tomllib would take gigabytes over a long one
        raise ValueError(_TOO_DEEP)
    return tomllib.loads(text)


def _read(path: PathLike, language: str, parse: Callable[[str], Any]) -> Any:
    """Parse a small UTF-8 file, with or without a byte-order mark."""
    try:
        with Path(path).open("rb") as file:
            content = file.read(MAX_TOML_BYTES + 1)
    except OSError as error:
        raise AddamsError(f"{path}: {error.strerror}") from None
    except ValueError:  # a null character
        raise AddamsError(f"{quoted(path)} is not a file's name") from None
    if len(content) > MAX_TOML_BYTES:
        raise AddamsError(f"{path}: larger than the limit of {MAX_TOML_BYTES:,} bytes")
    try:
        table = parse(content.decode("utf-8-sig"))
        _refuse_extremes(table)
    except UnicodeDecodeError:
        raise AddamsError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise AddamsError(f"{path}: not valid {language}: {error}") from None
    return table


def _refuse_extremes(value: Any, depth: int = 0) -> None:
    """Python can't even print such values, so no later message could quote one."""
    if depth > MAX_TOML_DEPTH:
        raise ValueError(_TOO_DEEP)
    if isinstance(value, int) and abs(value) > sys.float_info.max:
        raise ValueError("a number is too large")
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            _refuse_extremes(inner, depth + 1)


def exists(name: PathLike) -> bool:
    """For names that may not be paths at all: `Path.exists` raises if one is too long."""
    return os.path.exists(name)  # noqa: PTH110


def refuse_existing(path: PathLike) -> None:
    if os.path.lexists(path):
        raise AddamsError(f"{path} already exists; choose another name or remove it")


def require_writable(path: PathLike) -> None:
    """Call before long work whose result goes to this file or folder. It leaves nothing behind."""
    target = Path(path).absolute()
    with writing(path):
        nearest = next(place for place in (target, *target.parents) if place.exists())
        tempfile.TemporaryFile(dir=target.parent if target.is_file() else nearest).close()


def require_new(path: PathLike) -> None:
    """Likewise, for a file that must replace no other."""
    refuse_existing(path)
    require_writable(path)


@contextmanager
def writing(path: PathLike) -> Iterator[None]:
    """Makes a failure name `path`. A full disk's names no file, and others name a scratch file."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), os.fspath(path)) from error


@contextmanager
def atomic_write(path: PathLike, *, replace: bool = False) -> Iterator[Path]:
    """Yield a scratch path to write to. It becomes `path` whole, or not at all."""
    target = Path(path)
    if not replace:
        refuse_existing(target)
    target.parent.mkdir(parents=True, exist_ok=True)
    with writing(target), scratch_folder(target.parent) as folder:
        yield (scratch := folder / f"draft{target.suffix}")
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        if not replace:
            refuse_existing(target)
        scratch.replace(target)


@contextmanager
def atomic_folder(path: Path) -> Iterator[Path]:
    """Yield an empty folder to fill. It becomes the new folder `path` whole, or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with writing(path), scratch_folder(path.parent) as scratch:
        (draft := scratch / "draft").mkdir()
        yield draft
        refuse_existing(path)
        draft.rename(path)


def write_file(path: PathLike, content: str | bytes, *, replace: bool = False) -> None:
    """Whole, or not at all. Text is written as UTF-8."""
    with atomic_write(path, replace=replace) as scratch:
        scratch.write_bytes(content.encode() if isinstance(content, str) else content)
