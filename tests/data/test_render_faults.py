"""Real processes, stopped in the ways that real jobs are."""

import os
import resource
import signal
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest

from echonlos import InputError, format_scene, open_dataset, render

SCANS = 160


def wait_for(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@pytest.fixture(scope="module")
def undisturbed(tiny_scene, tmp_path_factory):
    return render("letter-L", SCANS, tmp_path_factory.mktemp("whole"), scene=tiny_scene, workers=1)


@pytest.fixture
def start(tiny_scene, tmp_path, undisturbed):
    """Starts the render command, and afterwards checks that it resumes to the undisturbed data."""
    (tmp_path / "tiny.toml").write_text(format_scene(tiny_scene))
    command = [sys.executable, "-m", "echonlos", "render", "--object", "letter-L"]
    command += ["--n", str(SCANS), "--scene", "tiny.toml"]
    processes = []

    def start(workers, **options):
        options |= {"cwd": tmp_path, "stderr": subprocess.PIPE, "start_new_session": True}
        processes.append(subprocess.Popen([*command, f"--workers={workers}"], text=True, **options))
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
    with pytest.raises(InputError):
        open_dataset(tmp_path / "out")
    data = render("letter-L", SCANS, tmp_path / "out", scene=tiny_scene, workers=1)
    assert data.fingerprint == undisturbed.fingerprint
    assert sorted(os.listdir(data.path)) == sorted(os.listdir(undisturbed.path))


def test_a_killed_job_takes_its_workers_with_it(start, tmp_path):
    process = start(2)
    wait_for((tmp_path / "out" / "shard-00000.h5").exists)
    children = psutil.Process(process.pid).children(recursive=True)
    process.kill()
    assert children
    wait_for(lambda: all(map(has_ended, children)))


def test_ctrl_c_says_how_to_resume(start, tmp_path):
    process = start(2)
    wait_for((tmp_path / "out" / "shard-00000.h5").exists)
    os.killpg(process.pid, signal.SIGINT)
    message = process.communicate()[1].strip()
    assert message == "Stopped. Finished shards are kept; run the same command to resume."
    assert process.returncode == 130


def test_a_dead_worker_is_explained(start, tmp_path):
    process = start(2)
    wait_for((tmp_path / "out" / "dataset.json").exists)
    for child in psutil.Process(process.pid).children():
        if "LokyProcess" in " ".join(child.cmdline()):
            child.kill()
    message = process.communicate()[1]
    assert "a worker process died" in message
    assert "Traceback" not in message


def test_a_write_that_finds_no_room_is_explained(start):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    message = start(1, preexec_fn=limit_files).communicate()[1]
    assert message.startswith("Error: no room to write to out")
    assert message.count("\n") == 1


def test_a_cluster_that_loses_a_worker_gives_the_same_data(tiny_scene, undisturbed, tmp_path):
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_port": 0}
    with distributed.LocalCluster(n_workers=0, **options) as cluster:
        command = [sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address]
        command += ["--host=127.0.0.1", "--nthreads=1", "--no-nanny", "--no-dashboard"]
        workers = [subprocess.Popen([*command, f"--local-directory={tmp_path}"]) for _ in range(2)]
        steps = []

        def kill_one(done, total):
            steps.append(done)
            if done == 16:
                assert all(worker.processing for worker in cluster.scheduler.workers.values())
                workers[0].kill()

        try:
            wait_for(lambda: len(cluster.scheduler.workers) == 2)
            job = {"scene": tiny_scene, "cluster": cluster.scheduler_address}
            data = render("letter-L", SCANS, tmp_path / "out", **job, on_progress=kill_one)
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()
    assert steps == list(range(0, SCANS + 1, 16))
    assert data.fingerprint == undisturbed.fingerprint
    assert sorted(os.listdir(data.path)) == sorted(os.listdir(undisturbed.path))
