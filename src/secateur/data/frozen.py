"""Values that cannot change once made, so that a certificate stays true of the tree that it came with."""

from dataclasses import fields
from typing import Any, NoReturn, TypeVar

import numpy as np
from numpy.typing import NDArray

Key = TypeVar("Key")
Value = TypeVar("Value")
Array = TypeVar("Array", bound=NDArray[Any])


class FrozenDict(dict[Key, Value]):
    """A dict that refuses every change."""

    def _refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError("These settings cannot be changed. Copy them with dict(...), and make a new fit from the copy.")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return FrozenDict, (dict(self),)


def freeze(array: Array) -> Array:
    """Make an array that nothing else holds read-only, and return it."""
    array.setflags(write=False)
    return array


class Frozen:
    """A base for frozen dataclasses, whose arrays become read-only copies of those given."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            # A read-only view could still be changed through the array behind it.
            if isinstance(value, np.ndarray) and (value.flags.writeable or value.base is not None):
                object.__setattr__(self, name, freeze(value.copy()))

    def __reduce__(self) -> tuple[Any, ...]:
        # Unpickled arrays are writable, so a copy goes through the constructor, and works out its caches afresh.
        return type(self), tuple(getattr(self, field.name) for field in fields(self))  # type: ignore[arg-type]
