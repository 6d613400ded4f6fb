"""A cache that cannot be used costs only a compilation."""

import os
import subprocess
import sys

import pytest

pytest.importorskip("resource")

WORK = """
import numpy as np
from secateur.kernels.sums import add_upward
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
