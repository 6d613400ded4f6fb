"""Every error and warning that Secateur raises on purpose. A message ends with its remedy."""

import difflib
import importlib
import shlex
from collections.abc import Iterable
from types import ModuleType

# The command takes these one at a time.
SINGULAR_FLAGS = ("kinds", "costs", "priors")


class Audience:
    """Who reads the messages. The command says so while it runs; it is one setting for all of a process's threads."""

    uses_command = False


class SecateurError(Exception):
    """Base of every error that the command prints without a traceback."""


class InputError(SecateurError, ValueError):
    """Data, a setting or a file cannot be used as given."""


class ModelFileError(InputError):
    """A model file is damaged, or was written by a newer release."""


class MissingExtraError(SecateurError, ImportError):
    """An optional library is not installed."""


class SecateurWarning(UserWarning):
    """Something was handled by a documented rule that the user should know was applied."""


def suggestion(word: object, known: Iterable[object]) -> str:
    """A sentence that offers the nearest of `known`, or else lists the first few."""
    names = [str(name) for name in known]
    folded = {name.casefold(): name for name in names}
    nearest = difflib.get_close_matches(str(word).casefold(), folded, n=1)
    if nearest:
        return f"Did you mean {folded[nearest[0]]!r}?"
    return f"Choose from {', '.join(map(repr, names[:12]))}{', ...' if len(names) > 12 else '.'}"


def check_choice(setting: str, value: object, choices: Iterable[object]) -> None:
    """Refuse a setting that is not one of `choices`."""
    choices = list(choices)
    if value not in choices:
        raise InputError(f"{setting} cannot be {value!r}. {suggestion(value, choices)}")


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional library, or say which extra brings it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"This needs {module}, which could not be imported ({error}). "
            f'In a clone of Secateur, run: pip install ".[{extra}]"'
        ) from error


def option(name: str, value: object = None) -> str:
    """An option as its user types it: a flag for the command, and an argument in Python.

    >>> option("loss_cap", "auto"), option("groups")
    ("loss_cap='auto'", '`groups`')
    """
    if not Audience.uses_command:
        return f"`{name}`" if value is None else f"{name}={value!r}"
    flag = "--" + (name.removesuffix("s") if name in SINGULAR_FLAGS else name).replace("_", "-")
    if value is None or value is True:
        return flag
    if isinstance(value, tuple):
        return " ".join([flag, *map(str, value)])
    if isinstance(value, dict):
        value = "=".join(map(str, *value.items()))
    typed = "none" if value is False else str(value[0] if isinstance(value, list) else value)
    return f"{flag}{'=' if typed.startswith('-') else ' '}{shlex.quote(typed)}"


def either(python: str, command: str) -> str:
    """The advice that suits the user, where it differs by more than the spelling of an `option`."""
    return command if Audience.uses_command else python
