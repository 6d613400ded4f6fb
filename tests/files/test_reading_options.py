import io
import subprocess
import sys

import cyclopts
import pytest

from secateur.cli.reading import TableOptions
from secateur.errors import InputError


def test_the_options_reach_the_reader():
    app = cyclopts.App()

    @app.default
    def command(*, reading: TableOptions | None = None): ...

    words = "--kind a=category --kind b=number --missing=-999 --missing x --decimal comma --separator pipe"
    reading = app.parse_args(words.split())[1].arguments["reading"]
    frame = reading.open(io.StringIO("a|b\n1|1,234\n2|-999\n3|x\n"), []).read().frame
    assert frame["a"].tolist() == ["1", "2", "3"]
    assert frame["b"].dropna().tolist() == [1.234]


def test_a_kind_needs_its_column():
    with pytest.raises(InputError, match="branch=category"):
        TableOptions(kind=("category",)).open("-", [])


def test_the_options_load_no_heavy_library():
    script = "import sys, secateur.cli.reading; print({'numpy', 'pandas', 'pyarrow'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
