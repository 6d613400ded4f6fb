import io

import pytest

from secateur.data.schema import Column
from secateur.files.options import ReadOptions
from secateur.files.table import TableFile, read_table


@pytest.fixture
def read():
    """Read a table from text or bytes."""

    def read(content, **options):
        return read_table(io.BytesIO(content.encode() if isinstance(content, str) else content), **options)

    return read


@pytest.fixture
def column(read):
    """Read cells as the column x of a CSV file."""

    def column(cells, **options):
        return read("row,x\n" + "".join(f'{row},"{cell}"\n' for row, cell in enumerate(cells)), **options)["x"]

    return column


def load_table(source, names=(), kinds=None, levels=None, only=False):
    known = [Column(name, kinds[name], tuple(labels)) for name, labels in (levels or {}).items()]
    return TableFile(source, ReadOptions(), names).read(names if only else None, kinds, known)
