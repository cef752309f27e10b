"""Importing what needs an optional extra."""

import importlib
from types import ModuleType

from addams_env.errors import AddamsError


class MissingExtraError(AddamsError, ImportError):
    """A feature needs packages that aren't installed."""


def import_extra(module: str, extra: str) -> ModuleType:
    """Import a module that depends on an optional extra."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"this needs {error.name}: in the addams-env checkout, run pip install '.[{extra}]'"
        ) from error
