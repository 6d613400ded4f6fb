"""Values spread over a cluster, and work on them whose result does not depend on which worker did what.

Everything is an ordinary Dask task, so whatever a lost worker held is computed again from the frame.
"""

import operator
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

import dask
from dask.task_spec import Task, TaskRef
from distributed import KilledWorker, as_completed

from secateur.errors import SecateurError

FAN_IN = 4
Result = TypeVar("Result")
Work = Callable[..., Any]
Report = Callable[[float], None]


def _name(purpose: str) -> str:
    return f"secateur-{purpose}-{uuid.uuid4().hex}"


def _given(value: Any) -> Any:
    return value


def _call(work: Work, *arguments: Any) -> Any:
    return work(*arguments)


def _call_on_list(work: Work, *arguments: Any) -> Any:
    return work(list(arguments))


@dataclass(frozen=True, eq=False)
class Partitions:
    """A value for each of `keys`. Nothing runs until `persist` or `collect`; `graph` says how to get them."""

    client: Any
    keys: list[Any]
    graph: dict[Any, Any] = field(default_factory=dict)

    @staticmethod
    def of_frame(client: Any, frame: Any) -> "Partitions":
        """A Dask DataFrame's partitions, which are read afresh each time that they are needed."""
        delayed = frame.to_delayed()
        # The parts share one graph today, but Dask does not promise it.
        graphs = {id(part.dask): part.dask for part in delayed}.values()
        graph = {key: task for own in graphs for key, task in dict(own).items()}
        return Partitions(client, [part.key for part in delayed], graph)

    def __len__(self) -> int:
        return len(self.keys)

    def _then(self, work: Work, call: Work, inputs: Sequence[Sequence[Any]], graph: dict[Any, Any]) -> "Partitions":
        """A task for each list of arguments. The work, which may hold a tree, is sent once, as a task of its own."""
        shared, name = _name("work"), _name(getattr(work, "func", work).__name__.strip("_").replace("_", "-"))
        tasks = [Task((name, index), call, TaskRef(shared), *given) for index, given in enumerate(inputs)]
        added = {task.key: task for task in (Task(shared, partial(_given, work)), *tasks)}
        return Partitions(self.client, [task.key for task in tasks], graph | added)

    def map(self, work: Work, *others: "Partitions", numbered: bool = False) -> "Partitions":
        """`work` on each value and the matching ones of `others`, after the value's place if it is `numbered`."""
        matching = enumerate(zip(self.keys, *(other.keys for other in others), strict=True))
        inputs = [[*[index] * numbered, *map(TaskRef, keys)] for index, keys in matching]
        graph = {key: task for source in (self, *others) for key, task in source.graph.items()}
        return self._then(work, _call, inputs, graph)

    def item(self, index: int) -> "Partitions":
        """One member of each value."""
        name = _name("item")
        tasks = [Task((name, place), operator.getitem, TaskRef(key), index) for place, key in enumerate(self.keys)]
        return Partitions(self.client, [task.key for task in tasks], self.graph | {task.key: task for task in tasks})

    def combined(self, combine: Work, at_once: bool = False) -> "Partitions":
        """One value, from `combine` on lists of neighbours, always in the same order."""
        level, size = self, len(self) if at_once else FAN_IN
        while level is self or len(level) > 1:
            inputs = [list(map(TaskRef, level.keys[start : start + size])) for start in range(0, len(level), size)]
            level = level._then(combine, _call_on_list, inputs, level.graph)
        return level

    def dealt(self, combine: Work, count: int) -> "Partitions":
        """From values that are each `count` pieces, `count` values: all the first pieces combined, and so on."""
        bare = Partitions(self.client, self.keys)  # so that the graph so far is not copied for each piece
        dealt = self.beside([bare.item(index).combined(combine, at_once=True) for index in range(count)])
        return Partitions(self.client, dealt.keys, self.graph | dealt.graph)

    @staticmethod
    def beside(sources: Sequence["Partitions"]) -> "Partitions":
        """The values of several sources, one source after another."""
        graph = {key: task for source in sources for key, task in source.graph.items()}
        return Partitions(sources[0].client, [key for source in sources for key in source.keys], graph)

    def persist(self, report: Report | None = None) -> "Partitions":
        """The same values, computed and kept on the workers for as long as the result is. The first error is raised."""
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "4GB"}):
            futures = self.client.get(self.graph, self.keys, sync=False)
        for done, future in enumerate(as_completed(futures, loop=self.client.loop), 1):
            if future.status == "error" and isinstance(future.exception(), KilledWorker):
                raise SecateurError(
                    "Every worker that tried one task died, most likely for lack of memory. Use smaller partitions, "
                    "a larger min_samples_leaf, or fewer workers with more memory each."
                ) from future.exception()
            if future.status in ("error", "cancelled"):
                future.result()
            if report is not None:
                report(done / len(futures))
        return Partitions(self.client, self.keys, dict(zip(self.keys, futures, strict=True)))

    def persist_with(self, single: "Partitions", report: Report | None = None) -> tuple["Partitions", Any]:
        """These values persisted, and a `single` one collected, with the work that they share done once."""
        kept = self.beside([self, single]).persist(report)
        return Partitions(self.client, self.keys, kept.graph), self.client.gather(kept.graph[single.keys[0]])

    def collect(self) -> list[Any]:
        """The values, on the driver. They must be sums or the like, never rows."""
        return list(self.client.gather(list(self.persist().graph.values())))

    def reduce(self, combine: Work) -> Any:
        """All the values combined, on the driver."""
        return self.combined(combine).collect()[0]

    def summarise(self, work: Callable[..., Result], combine: Callable[[list[Result]], Result]) -> Result:
        """`work` on each value, and the results combined on the driver."""
        result: Result = self.map(work).reduce(combine)
        return result

    def map_reduce(self, gather: Work, combine: Work, finishers: Sequence[Work]) -> list[Any]:
        """One round, as `secateur.growth.parts.MapReduce` describes it."""
        if len(finishers) == 1:
            return self.map(partial(_only_piece, gather)).combined(combine).map(finishers[0]).collect()
        dealt = self.map(gather).dealt(combine, len(finishers))
        ends = [Partitions(self.client, [key]).map(end) for key, end in zip(dealt.keys, finishers, strict=True)]
        finished = self.beside(ends)
        return Partitions(self.client, finished.keys, dealt.graph | finished.graph).collect()


def _only_piece(gather: Work, value: Any) -> Any:
    return gather(value)[0]
