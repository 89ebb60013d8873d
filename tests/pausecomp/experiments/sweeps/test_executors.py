"""Real processes, and a Dask cluster on the loopback interface. Each process imports torch, so there are few."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from dataclasses import replace
from importlib.metadata import requires

import psutil
import pytest

import pausecomp
from pausecomp.basics.errors import Notice
from pausecomp.experiments.sweeps import executors
from tests.support.paths import DATA
from tests.support.sweeps import cells_of, untimed

# A scheduler opens a status port even without a dashboard, by default on every interface.
LOOPBACK = {
    "host": "127.0.0.1",
    "dashboard_address": None,
    "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    "silence_logs": 50,
}


class Fatal:
    """Ends the process that unpickles it, as running out of memory would."""

    def __reduce__(self):
        return os._exit, (9,)


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_plain_installation_can_stop_its_workers_without_pgrep():
    assert any(line.startswith("psutil") and "extra" not in line for line in requires("pausecomp"))


def test_a_killed_sweep_leaves_no_worker_and_resumes_to_the_same_rows(tmp_path):
    path, sources, precision = tmp_path / "rows.json", ["majority:{5..24}", "dyck"], "auto,fixed:3.2"
    command = [sys.executable, "-m", "pausecomp", "sweep", *sources, "--precision", precision, "--lengths", "12"]
    with subprocess.Popen([*command, "--jobs", "2", "-o", path]) as process:
        try:
            wait_for(lambda: path.exists() and len(json.loads(path.read_text())) >= 10)
            workers = psutil.Process(process.pid).children()
        finally:
            process.kill()
    assert len(workers) >= 2
    wait_for(lambda: all(map(has_ended, workers)))
    before = json.loads(path.read_text())
    resumed = pausecomp.sweep(sources, path, precision=precision, lengths=12, jobs=0)
    assert len(before) < len(resumed)
    assert all(row in resumed for row in before)  # with their timings, so they were not measured again
    assert resumed == json.loads(path.read_text())
    assert untimed(resumed) == untimed(pausecomp.sweep(sources, precision=precision, lengths=12, jobs=0))


def test_a_cell_that_kills_its_worker_costs_only_itself():
    fatal, sound = cells_of("or:{2,3}")
    fatal = replace(fatal, subject=replace(fatal.subject, content=Fatal()))
    first, second = sorted(executors.in_processes([fatal, sound], 1), key=lambda row: row["cell"])
    assert (first["verdict"], first["note"]) == ("refused", executors.DIED)
    assert second["verdict"] == "proved"


def test_workers_that_cannot_start_stop_the_sweep(tmp_path, monkeypatch):
    (tmp_path / "torch.py").write_text("raise ImportError('no torch here')")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(ImportError, match=r"a worker cannot start.*no torch here"):
        pausecomp.sweep("or:2..64", jobs=1)


def test_a_cluster_loses_no_row_when_a_worker_is_killed(tmp_path):
    distributed = pytest.importorskip("distributed")
    source = shutil.copy(DATA / "adder4.bench", tmp_path)
    cells = cells_of("majority:{20..43}", source, "and:0")
    expected = list(executors.in_this_process(cells))
    os.remove(source)

    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, local_directory=str(tmp_path), **LOOPBACK
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        pids, rows = client.run(os.getpid), []
        for row in executors.choose(None, cluster.scheduler_address)(cells):
            rows.append(row)
            if len(rows) == 2:
                busy = next(address for address, tasks in client.processing().items() if tasks)
                os.kill(pids[busy], signal.SIGKILL)
        assert pids[busy] not in client.run(os.getpid).values()
    assert untimed(sorted(rows, key=lambda row: row["cell"])) == untimed(expected)


def test_on_a_cluster_a_fatal_cell_costs_only_itself_and_no_read_row_is_made_again(tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    cells, log, first_read = cells_of("or:{1..4}"), tmp_path / "log", tmp_path / "read"

    def work(cell):
        with open(log, "a") as file:
            print(cell.number, file=file)
        if cell.number == 1:
            while not first_read.exists():
                time.sleep(0.01)
            os._exit(9)
        return cell.row(verdict="proved")

    monkeypatch.setattr(executors.worker, "work", work)
    eager = {"scheduler_kwargs": LOOPBACK["scheduler_kwargs"] | {"allowed_failures": 0}}
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=1, local_directory=str(tmp_path), **LOOPBACK | eager
    ) as cluster:
        cluster.scheduler.WORKER_SATURATION = float("inf")  # every cell waits at the worker
        rows = {}
        for row in executors.on_cluster(cells, cluster.scheduler_address):
            rows[row["cell"]] = row["verdict"]
            first_read.touch()
    assert rows == {0: "proved", 1: "refused", 2: "proved", 3: "proved"}
    assert sorted(log.read_text().split()) == ["0", "1", "1", "2", "3"]


def test_a_lost_scheduler_ends_the_sweep_with_a_message(tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr(executors, "CONNECT_SECONDS", 1)
    with distributed.LocalCluster(n_workers=0, local_directory=str(tmp_path), **LOOPBACK) as cluster:
        closing = threading.Thread(target=lambda: (wait_for(lambda: cluster.scheduler.tasks), cluster.close()))
        closing.start()
        with pytest.warns(Notice, match="no workers yet"), pytest.raises(ValueError, match="scheduler was lost"):
            pausecomp.sweep("or:2", scheduler=cluster.scheduler_address)
        closing.join()


def test_a_scheduler_that_does_not_answer(tmp_path, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(executors, "CONNECT_SECONDS", 0.2)
    path = tmp_path / "rows.csv"
    path.write_text("old results")
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))  # and never listens
        with pytest.raises(ValueError, match="no Dask scheduler answers"):
            pausecomp.sweep("or:2", path, overwrite=True, scheduler=f"tcp://127.0.0.1:{ours.getsockname()[1]}")
    assert path.read_text() == "old results"


@pytest.mark.parametrize(("jobs", "scheduler"), [(-1, None), (1.5, None), (None, ""), (2, "tcp://127.0.0.1:0")])
def test_bad_choices(jobs, scheduler):
    with pytest.raises(ValueError, match=r"--jobs|address"):
        executors.choose(jobs, scheduler)
