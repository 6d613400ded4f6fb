"""The tasks that exist, by name. A model file can hold any task that is registered."""

from dataclasses import fields
from typing import TypeVar

from secateur.data.saved import Saved, require
from secateur.errors import InputError
from secateur.tasks.base import Outcome, Task
from secateur.tasks.classification import Classification
from secateur.tasks.poisson import Poisson
from secateur.tasks.regression import Regression
from secateur.tasks.survival import Survival
from secateur.tasks.tweedie import Tweedie

Registered = TypeVar("Registered", bound=type[Task])

TASKS: dict[str, type[Task]] = {}


def register(task: Registered) -> Registered:
    """Make a task known by the name of its class. It may be used as a decorator."""
    if TASKS.setdefault(task.__name__, task) is not task:
        raise InputError(f"A task called {task.__name__!r} is registered already. Give this one another name.")
    return task


for built_in in (Classification, Regression, Poisson, Tweedie, Survival):
    register(built_in)


def write_outcome(outcome: Outcome) -> Saved:
    """An outcome and its task as values for JSON."""
    kind = outcome.task.kind
    if TASKS.get(kind) is not type(outcome.task):
        raise InputError(f"The task {kind!r} is not registered, so its model could not be loaded. Register it first.")
    saved = {field.name: getattr(outcome, field.name) for field in fields(outcome)}  # type: ignore[arg-type]
    return saved | {"task": {"kind": kind, **outcome.task.to_saved()}}


def read_outcome(saved: Saved) -> Outcome:
    """The outcome that `write_outcome` described, checked."""
    settings = dict(saved["task"])
    kind = settings.pop("kind")
    require(kind in TASKS, f"its task, {kind!r:.80}, is not registered; import the module that defines it")
    task = TASKS[kind].from_saved(settings)
    require([isinstance(name, str | int) for name in task.columns], "a name is not text")
    return task.load_outcome(saved)
