"""Real worker processes: losing one, and the command."""

import os
import subprocess
import sys

import numpy as np
import pandas as pd
import psutil
import pytest

import secateur as sc
from secateur import dask as spreading
from secateur.cli.app import main
from secateur.cli.distributed import first_rows, fit_distributed
from secateur.present.summary import headline
from tests.dask.conftest import dd
from tests.growth.partitioned import FEATURES, assert_same_path, policies

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, frame = tmp_path_factory.mktemp("policies"), policies(4000)
    frame["since"] = frame["since"].dt.date
    for number, rows in enumerate(np.split(np.arange(4000), [700, 1500, 2500, 3300])):
        frame.iloc[rows].to_parquet(folder / f"part-{number}.parquet", index=False)
    return folder


@pytest.fixture(scope="module")
def processes():
    with spreading.local_client(2) as client:
        yield client


def command(folder, model, *extra):
    arguments = ["--target", "lapsed", "--features", *FEATURES, "--folds", "fold", "--max-depth", "4"]
    return main(["fit", str(folder), *arguments, "-o", str(model), *extra])


@pytest.mark.parametrize("where", ["scheduler", "local"])
def test_the_command_fits_a_parquet_folder(processes, folder, tmp_path, capsys, where):
    extra = ["--scheduler", processes.scheduler.address] if where == "scheduler" else ["--out-of-core", "--jobs", "1"]
    assert command(folder, tmp_path / "model.json", *extra) == 0
    options = {"growth": sc.Growth(max_depth=4), "select": sc.CrossValidation("fold")}
    expected, found = (
        sc.fit(policies(4000), sc.Classification("lapsed"), FEATURES, **options),
        sc.load(tmp_path / "model.json"),
    )
    assert_same_path(found.path, expected.path)
    np.testing.assert_allclose(found.selection.heldout_loss, expected.selection.heldout_loss)
    assert headline(expected) in " ".join(capsys.readouterr().out.split())


def test_a_local_cluster_listens_only_on_loopback_and_stops(folder):
    before, addresses, workers = set(psutil.Process().children(recursive=True)), set(), set()

    def look(stage, done):
        if not addresses:
            started = set(psutil.Process().children(recursive=True)) - before
            listening = {process: [x for x in process.net_connections() if x.status == "LISTEN"] for process in started}
            workers.update(process for process in started if listening[process])
            own = [x for x in psutil.Process().net_connections() if x.status == "LISTEN"]
            addresses.update(x.laddr.ip for sockets in (own, *listening.values()) for x in sockets)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fit_distributed(str(folder), sc.Regression("cost"), scheduler=None, bins=255, progress=look, n_jobs=1)
    assert addresses == {"127.0.0.1"}
    assert len(workers) == 1 and not psutil.wait_procs(workers, timeout=30)[1]


def test_a_task_is_inferred_from_more_than_the_start_of_a_sorted_table(tmp_path):
    for number, value in enumerate([0, 0, 1, 1]):
        pd.DataFrame({"x": [1, 2, 3], "y": value}).to_parquet(tmp_path / f"{number}.parquet")
    assert set(first_rows(str(tmp_path), "y")["y"]) == {0, 1}
    assert list(first_rows(str(tmp_path), "misspelt").columns) == ["x", "y"]


def test_the_command_refuses_what_is_not_parquet(tmp_path, capsys):
    (tmp_path / "table.csv").write_text("x,lapsed\n1,2\n")
    (tmp_path / "empty").mkdir()
    for name in ("table.csv", "empty", "absent"):
        assert command(tmp_path / name, tmp_path / "model.json", "--out-of-core") == 1
        assert "give a Parquet file or folder" in capsys.readouterr().err


def test_a_worker_killed_in_mid_fit_changes_nothing(processes, folder):
    task, frame, stages = sc.Regression("cost", loss_cap=1e5), dd.read_parquet(folder), []
    options = {"features": ["age", "years", "region", "score"], "growth": sc.Growth(max_depth=7), "groups": False}

    def kill_at_the_second_level(stage, done):
        stages.append(stage)
        if stage == "Growing" and stages.count(stage) == 2:
            held = processes.has_what()
            busiest = max(held, key=lambda worker: len(held[worker]))
            assert held[busiest]
            victim = psutil.Process(processes.run(os.getpid)[busiest])
            victim.kill()
            stages.append("killed")

    calm = spreading.fit(processes, frame, task, **options)
    hurt = spreading.fit(processes, frame, task, progress=kill_at_the_second_level, **options)
    assert "Growing" in stages[stages.index("killed") :]
    np.testing.assert_array_equal(hurt.path.maximal.sums, calm.path.maximal.sums)
    np.testing.assert_array_equal(hurt.path.maximal.rules.threshold, calm.path.maximal.rules.threshold)
    np.testing.assert_array_equal(hurt.certificate.risk_bounds, calm.certificate.risk_bounds)
    assert hurt.summary() == calm.summary()


def test_without_dask_the_message_names_the_extra():
    script = "import sys; sys.modules['dask'] = None; import secateur.dask"
    failure = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert "MissingExtraError" in failure.stderr and '".[dask]"' in failure.stderr
