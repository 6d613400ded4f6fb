"""A cache that cannot be used costs only a compilation."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

pytest.importorskip("resource")

WORK = """
import numpy as np
from secateur.kernels.jit import interpreter
from secateur.kernels.sums import add_upward
interpreter.stop()
{fault}
sums = np.array([[0.0], [1.0], [2.0]])
add_upward(np.array([-1, 0, 0], np.int32), sums)
print(sums[0, 0])
"""
FAULTS = {
    "no room at all": "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))",
    "room for the index alone": "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000))",
    "a file in the folder's place": (
        "import os, shutil; folder = os.environ['NUMBA_CACHE_DIR']; shutil.rmtree(folder); open(folder, 'w').close()"
    ),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_kernel_runs_without_its_cache(fault, tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), "PYTHONDONTWRITEBYTECODE": "1"}
    command = [sys.executable, "-c", WORK.format(fault=FAULTS[fault])]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("3.0\n", "")
    assert not list(tmp_path.rglob("*.nbc"))


# Each overruns a view of a longer array, so that the unchecked run stays within memory of its own.
OVERRUNS = """
import numpy as np
from secateur.kernels.jit import interpreter, kernel
from secateur.kernels.machine import add_four, copy_four
from secateur.kernels.sums import add_upward

interpreter.stop()

@kernel
def add(cells):
    add_four(cells, 1, (1.0, 1.0, 1.0, 1.0))

@kernel
def copy(words):
    copy_four(words, 0, 5)

for work, arguments in (
    (add_upward, (np.array([-1, 2], np.int32), np.zeros((3, 1))[:2])),
    (add, (np.zeros(8)[:4],)),
    (copy, (np.zeros((3, 4), np.int64)[:2],)),
):
    try:
        work(*arguments)
        print("ran", end=" ")
    except IndexError:
        print("caught", end=" ")
print("loaded" if add_upward.stats.cache_hits else "compiled")
"""


@pytest.mark.kernels
def test_bounds_are_checked_on_request_whatever_the_cache_holds(tmp_path):
    (tmp_path / "overruns.py").write_text(OVERRUNS)

    def run(checked):
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), "NUMBA_BOUNDSCHECK": checked}
        command = [sys.executable, tmp_path / "overruns.py"]
        return subprocess.run(command, env=environment, capture_output=True, text=True, check=True).stdout.strip()

    assert run("0") == "ran ran ran compiled"
    assert run("1") == "caught caught caught compiled"
    assert run("0") == "ran ran ran loaded"
    assert run("1") == "caught caught caught loaded"


HOMEWORK = """
import sys, warnings
import secateur as sc
from secateur.kernels import jit
from tests.problems import FEATURES, KINDS, problem

def refuse():
    raise SystemExit("a kernel was compiled")

warnings.simplefilter("ignore")
jit.interpreter.seconds_left = float(sys.argv[1])
with jit.on_compilation(refuse if jit.interpreter.seconds_left else lambda: None):
    for kind, missing in zip(KINDS, ("learn", "learn", "learn", "learn", "learn", "surrogates") * 2):
        frame, task, criterion = problem(kind, 0, 48, 0.1)
        fit = sc.fit(frame, task, FEATURES, growth=sc.Growth(6, 2, criterion=criterion, missing=missing))
        print(fit, fit.tree.leaves(), fit.path.maximal.apply(frame))
"""


def test_a_table_of_a_few_dozen_rows_compiles_nothing_and_gets_the_same_fit(tmp_path):
    def run(seconds, **environment):
        command = [sys.executable, "-X", "utf8", "-c", HOMEWORK, seconds]
        root = Path(__file__).parents[1]
        return subprocess.run(command, env=os.environ | environment, cwd=root, capture_output=True, check=True).stdout

    assert run("inf", NUMBA_CACHE_DIR=str(tmp_path)) == run("0")
    assert not list(tmp_path.rglob("*.nbc"))
