"""What importing the package does."""

import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow


def test_names_load_on_first_use_and_a_missing_extra_breaks_no_listing():
    script = (
        "import sys; sys.modules['sklearn'] = None; import secateur as sc; assert 'numpy' not in sys.modules; "
        "from secateur import *; assert 'PrunedTreeRegressor' not in dir(sc); assert sc.dask.fit and sc.__version__"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
