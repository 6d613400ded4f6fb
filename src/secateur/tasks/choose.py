"""The task that a few loose settings describe, for callers that do not build one themselves."""

from dataclasses import fields
from typing import Any

import numpy as np

from secateur.data.schema import TIME_KINDS
from secateur.data.table import Table
from secateur.errors import InputError, check_choice, option
from secateur.tasks.base import Task
from secateur.tasks.registry import TASKS

IMPLIED_BY = {
    "time": "survival",
    "event_value": "survival",
    "power": "tweedie",
    "costs": "classification",
    "priors": "classification",
    "risk": "classification",
    "positive": "classification",
    "bounds": "regression",
}


def infer_kind(data: Any, target: str, settings: dict[str, Any]) -> tuple[str, str]:
    """The kind of task that the settings and the target's values suggest, and a note if it was a judgement."""
    if implied := [kind for name, kind in IMPLIED_BY.items() if settings.get(name) is not None]:
        return implied[0], ""
    table = Table(data)
    values = table.values(table.require(target, "the target"))
    if values.kind in TIME_KINDS:
        raise InputError(f"The target {target!r} holds {values.kind} values. Turn it into a number or a label.")
    if values.labels is not None:
        return "classification", ""
    present = values.data[~np.isnan(values.data)]
    if settings.get("exposure") is not None or settings.get("shrink") is not None:
        if (present % 1 == 0).all():
            return "poisson", f"{target!r} is taken as a count ({option('task')})."
        raise InputError(f"The target {target!r} is not a count. For amounts, add {option('power', 1.5)}.")
    if len(present) and np.isin(present, (present.min(), present.max())).all() and present.min() < present.max():
        return "classification", f"{target!r} has two values, so they are taken as classes ({option('task')})."
    return "regression", f"{target!r} holds numbers, so its mean is predicted ({option('task')})."


def make_task(kind: str, target: str, settings: dict[str, Any]) -> Task:
    """The task of that kind. For survival the target is the event. A setting that does not apply is refused."""
    tasks: dict[str, Any] = {name.lower(): task for name, task in TASKS.items()}
    tasks["gamma"] = tasks["tweedie"]
    check_choice("The task", kind, tasks)
    given = {name: value for name, value in settings.items() if value is not None}
    if stray := sorted(given.keys() - {field.name for field in fields(tasks[kind])}):
        raise InputError(f"{option(stray[0])} does not apply to a {kind} tree. Leave it out, or choose another task.")
    if kind == "survival" and "time" not in given:
        raise InputError(f"A survival tree needs the column of times as well as the event. Give {option('time')}.")
    if (kind == "tweedie" and "power" not in given) or (kind == "gamma" and given.get("power", 2) != 2):
        raise InputError(f"Give a Tweedie tree its power, such as {option('power', 1.5)}; a gamma tree has power 2.")
    task: Task = tasks[kind](**{tasks[kind].TARGET: target}, **given)
    return task
