import os

import pytest

# Without this, scikit-learn skips one of its estimator checks.
os.environ["SCIPY_ARRAY_API"] = "1"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """CI installs everything that a test may need, so there a skip means that a check was lost."""
    report = yield
    if report.skipped and not hasattr(report, "wasxfail") and os.environ.get("SECATEUR_TEST_NO_SKIPS"):
        report.outcome, report.longrepr = "failed", f"{item.nodeid} was skipped: {report.longrepr}"
    return report


def pytest_configure():
    """On a fresh machine small tables are interpreted, but it is compiled code that is to be tested."""
    from secateur.kernels.jit import interpreter

    interpreter.stop()
