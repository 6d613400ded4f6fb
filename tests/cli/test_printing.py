"""What the command writes to standard output."""

import json
import os
import subprocess
import sys

import pytest

from tests.cli.tables import FIT, TABLE, save


def test_json_is_one_value(run):
    save(TABLE)
    run(FIT)
    assert list(json.loads(run("show m.json --json --leaves --importance").out)) == ["leaves", "importance"]


@pytest.mark.parametrize("terminal", [False, True] if hasattr(os, "openpty") else [False])
@pytest.mark.slow
def test_output_survives_a_narrow_encoding(run, terminal):
    save(TABLE)
    run(FIT)
    reader, writer = os.openpty() if terminal else os.pipe()
    command = [sys.executable, "-m", "secateur", "show", "m.json"]
    subprocess.run(command, stdout=writer, env=os.environ | {"PYTHONIOENCODING": "ascii"}, check=True)
    os.close(writer)
    with os.fdopen(reader, "rb", buffering=0) as shown:
        assert ("|- x <= " if terminal else "├─ x <= ") in shown.read(4096).decode()
