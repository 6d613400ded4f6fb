"""Running `secateur fit` on Dask: opening a Parquet folder, and finding or starting a cluster."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from secateur.errors import InputError, import_extra

if TYPE_CHECKING:
    from secateur.fitted import Fit
    from secateur.tasks.base import Task

FIRST_ROWS = 100_000
_NULL_KEY = "__HIVE_DEFAULT_PARTITION__"
# With a leading zero a key is a code, and stays text.
_KEY_TYPES = {"int64": r"-?(0|[1-9]\d{0,14})", "double": r"-?(0|[1-9]\d{0,14})(\.\d+)?", "date32": r"\d{4}-\d\d-\d\d"}


def _open(source: str) -> Any:
    """The Parquet file or folder as a Dask DataFrame, in which a named index is a column like any other."""
    frames = import_extra("dask.dataframe", "dask")
    from pyarrow import dataset

    from secateur.files.parquet import INT96_UNIT

    try:
        # Dask heeds the format's options only if it is also given a partitioning.
        options = {
            "format": dataset.ParquetFileFormat(coerce_int96_timestamp_unit=INT96_UNIT),
            "partitioning": dataset.partitioning(_partition_schema(source), flavor="hive"),
        }
        return frames.read_parquet(source, index=False, dataset=options)
    except InputError:
        raise
    except (OSError, ValueError, TypeError) as error:
        raise InputError(
            f"Cannot open {source} as Parquet ({error.__cause__ or error}). On Dask, give a Parquet file or folder."
        ) from error


def _partition_schema(source: str) -> Any:
    """The columns that only the names of folders hold, as in year=2024. Dask alone would make them all labels."""
    import pyarrow as pa
    from fsspec.core import get_fs_token_paths
    from pyarrow import parquet

    system, _, paths = get_fs_token_paths(source)
    files = [file for path in paths for file in system.find(path) if file.endswith((".parquet", ".parq", ".pq"))]
    stored = parquet.read_schema(files[0], filesystem=system).names if files else []
    keys: dict[str, set[str]] = {}
    for name, key in re.findall(r"([^/=]+)=([^/]*)/", "/".join(file.rpartition("/")[0] + "/" for file in files)):
        if name not in stored:
            keys.setdefault(name, set()).add(key)
    types = {}
    for name, own in keys.items():
        if _NULL_KEY in own:
            raise InputError(
                f"{source} is partitioned by {name!r}, which has missing values. "
                "Fill them in, or save the table again without partitioning by that column."
            )
        fitting = (kind for kind, pattern in _KEY_TYPES.items() if all(re.fullmatch(pattern, key) for key in own))
        types[name] = pa.type_for_alias(next(fitting, "string"))
    return pa.schema(types)


@contextmanager
def _stored_types() -> Iterator[None]:
    """Keep Dask from turning into text the dates, decimals and booleans that pandas holds as objects."""
    with import_extra("dask", "dask").config.set({"dataframe.convert-string": False}):
        yield


def column_names(source: str) -> list[str]:
    """The columns of a Parquet file or folder."""
    return list(_open(source).columns)


def first_rows(source: str, target: str | None = None) -> Any:
    """The first rows of a Parquet file or folder, from which a task can be inferred.

    Given the `target`, only its distinct values are read, until there are two: a sorted table begins with one.
    """
    import pandas as pd

    with _stored_types():
        frame, found = _open(source), []
        alone = target in frame.columns
        for partition in (frame[[target]] if alone else frame).partitions:
            rows = partition.compute(scheduler="sync")
            found.append((rows.dropna().drop_duplicates() if alone else rows)[:FIRST_ROWS])
            rows = pd.concat(found)
            if len(rows.drop_duplicates() if alone else rows) > 1:
                break
        return rows


def _connect(scheduler: str) -> Any:
    try:
        return import_extra("distributed", "dask").Client(scheduler)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a scheduler at {scheduler} ({error}). Check its address.") from error


def fit_distributed(source: str, task: "Task", scheduler: str | None, n_jobs: int | None = -1, **options: Any) -> "Fit":
    """Fit a Parquet file or folder on the cluster at `scheduler`, or else on `n_jobs` local workers."""
    from secateur.dask import fit, local_client
    from secateur.growth.workers import count_threads

    with _stored_types():
        frame = _open(source)
        with local_client(count_threads(n_jobs)) if scheduler is None else _connect(scheduler) as client:
            return fit(client, frame, task, **options)
