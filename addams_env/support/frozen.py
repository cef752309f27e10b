"""Objects that can't be changed, because compiled code trusts them or many users share them."""

from typing import Any, NoReturn, TypeVar

from addams_env.errors import AddamsError

Key = TypeVar("Key")
Value = TypeVar("Value")


def _refuse(self: object, *args: Any, **keywords: Any) -> NoReturn:
    raise AddamsError("a game can't be changed: make another with addams_env.game(game, **options)")


class FrozenDict(dict[Key, Value]):
    """Unlike a mapping proxy, it pickles, and is written as JSON."""

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return FrozenDict, (dict(self),)


class Frozen:
    """Its attributes stay as they were when it called `freeze`."""

    _is_frozen = False
    __delattr__ = _refuse

    def freeze(self) -> None:
        self._is_frozen = True

    def __setattr__(self, name: str, value: Any) -> None:
        if self._is_frozen:
            _refuse(self)
        super().__setattr__(name, value)
