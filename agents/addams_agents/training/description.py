"""A run's run.json: its settings and library versions, in this format or an earlier one."""

import importlib.metadata
import json
import platform
from pathlib import Path

from pydantic import NonNegativeInt

from addams_agents.training.schema import Config
from addams_agents.training.upgrade import stored_config
from addams_env import AddamsError
from addams_env.support.files import PathLike, Schema, validate, write_file

FORMAT = 3
_LIBRARIES = ("addams-env", "numba", "numpy", "torch", "stable-baselines3", "sb3-contrib")


class Stretch(Schema):
    """What held until a run was given a new length."""

    until_steps: NonNegativeInt
    steps: int | None
    minutes: float | None
    versions: dict[str, str]


class Description(Schema):
    format: int
    versions: dict[str, str]
    config: Config
    earlier: tuple[Stretch, ...] = ()


def write_description(folder: PathLike, config: Config, *earlier: Stretch) -> None:
    versions = {name: importlib.metadata.version(name) for name in _LIBRARIES}
    versions["python"] = platform.python_version()
    whole = Description(format=FORMAT, versions=versions, config=config, earlier=earlier)
    text = whole.model_dump_json(indent=2) + "\n"
    write_file(Path(folder, "run.json"), text, replace=bool(earlier))


def read_description(folder: PathLike) -> Description:
    path = Path(folder, "run.json")
    if not path.is_file():
        raise AddamsError(f"{folder} is not a run folder: it has no run.json")
    try:
        content = json.loads(path.read_text(encoding="utf-8-sig"))
        if content["format"] > FORMAT:
            raise AddamsError(f"{path} has format {content['format']}; upgrade addams-env")
        content["config"] = stored_config(content["config"], path)
    except AddamsError:
        raise
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise AddamsError(f"{path} is damaged: {type(error).__name__}: {error}") from None
    return validate(Description, content, path)
