"""Training, runs, evaluation and reconstruction, as a user meets them."""

import json
import os
import signal
import socket
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
import trimesh
from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from toy_scans import toy_scans

from echonlos import InputError, evaluate, load_model, train, write_dataset
from echonlos.model import journal, runs
from echonlos.model.feature_store import write_features
from echonlos.simulator import folders
from echonlos.simulator.camera import camera_of

QUICK = {"model": "plain-cnn", "batch_size": 4, "device": "cpu"}


@pytest.fixture(scope="module")
def data(tiny_scene, tmp_path_factory):
    """Five groups of two seen classes, and one of an unseen class."""
    unseen = toy_scans(tiny_scene, 1, seed=1, group=5, label=r"$\odd[/b]$", unseen=True)
    scans = [*toy_scans(tiny_scene, 5), *unseen]
    return write_dataset(tmp_path_factory.mktemp("toy"), tiny_scene, scans)


@pytest.fixture(scope="module")
def run(data, cli, tmp_path_factory):
    out = tmp_path_factory.mktemp("run")
    result = cli("train", data.path, "--steps", 80, "--batch-size", 8, "--out", out)
    assert result.exit_code == 0, result.output
    return out


def same_checkpoint(first, second):
    return all(
        (first / n).read_bytes() == (second / n).read_bytes() for n in (runs.BEST, runs.LAST)
    )


def test_it_learns_from_the_echoes_and_scores_only_held_out_scans(run, data, cli):
    report = json.loads(cli("evaluate", run, data.path, "--json").stdout)
    assert (report["scans"], report["left_out"]) == (16, 32)
    assert [part["scans"] for part in report["by_novelty"].values()] == [8, 8]
    assert sum(part["scans"] for part in report["by_distance"].values()) == 16
    assert report["iou"] > 0.7 and report["object_rmse"] < 0.5 and report["delta1"] > 0.95
    assert [0 < control["iou"] < 0.5 for control in report["controls"].values()] == [True, True]
    assert Image.open(run / "evaluation.png").width > 1000
    board = EventAccumulator(str(run / "tensorboard")).Reload()
    assert {"loss/l1", "loss/gan", "loss/critic", "simulated/iou"} <= set(board.Tags()["scalars"])
    assert board.Tags()["images"]


def test_copies_of_training_scans_are_known_in_another_dataset(run, data, tmp_path):
    model = load_model(run)
    groups = [[scan for scan in data if scan.group == group] for group in range(5)]
    reports = []
    for number, scans in enumerate(groups):
        renamed = [replace(scan, group=9, label="other") for scan in scans[3:]]
        try:
            reports.append(
                evaluate(model, write_dataset(tmp_path / str(number), data.scene, renamed))
            )
        except InputError as error:
            assert "another --seed" in str(error)
    assert len(reports) == 1


def test_reconstruct_writes_what_predict_gives(run, data, cli, tmp_path):
    assert cli("reconstruct", run, data.path, "--index", 41, "--out", tmp_path).exit_code == 0
    guess = load_model(run).predict(data[41].echoes, data[41].empty)
    arrays = np.load(tmp_path / "scan-00041.npz")
    np.testing.assert_allclose(arrays["depth"], guess.depth, atol=0.01)
    points, view = trimesh.load(tmp_path / "scan-00041.ply").vertices, camera_of(data.scene)
    along_axis = (points - view.position) @ view.forward
    np.testing.assert_allclose(along_axis, arrays["depth"][arrays["mask"]], atol=1e-4)
    assert len(points) > 20 and Image.open(tmp_path / "scan-00041.png").size == (384, 384)
    assert "scans 0 to 47, not 48" in cli("reconstruct", run, data.path, "--index", 48).output
    assert "other files" in cli("reconstruct", run, data.path, "--out", data.path).output


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"signal": {"sample_rate": 22_050}}, "sample_rate is 22050, not 16000"),
        ({"signal": {"recording": 0.02}}, "recording is 0.02 s, not 0.08 s"),
        ({"signal": {"chirp": (500, 6000)}}, "another signal"),
        ({"rig": {"stops": 3}}, r"is \(3, 2, 2\), not \(2, 2, 2\)"),
        ({"rig": {"spacing": 0.2}}, "layout or aim differs"),
        ({"rig": {"centre": (1.8, 1.2)}}, "stands 0.50 m"),
        ({"camera": {"field_of_view": 60}}, "field_of_view is 60.0, not 52.0"),
    ],
)
def test_data_that_does_not_fit_is_refused_by_name(run, tiny_scene, tmp_path, change, named):
    scene = tiny_scene.replace(**change)
    other = write_dataset(tmp_path, scene, toy_scans(scene, 1, seed=7, per_group=1))
    with pytest.raises(InputError, match=named):
        evaluate(load_model(run), other)


def test_predict_takes_a_longer_recording_and_refuses_bad_arrays(run, data):
    model, scan = load_model(run), data[0]
    longer = [np.pad(sound, [(0, 0), (0, 0), (0, 500)]) for sound in (scan.echoes, scan.empty)]
    assert (model.predict(*longer).depth == model.predict(scan.echoes, scan.empty).depth).all()
    for arguments, named in [
        ((scan.echoes[0], scan.empty), "echoes has shape"),
        ((scan.echoes, longer[1]), "empty has shape"),
        ((scan.echoes * np.nan, scan.empty), "not finite"),
        ((scan.echoes, None), "--no-subtract"),
    ]:
        with pytest.raises(InputError, match=named):
            model.predict(*arguments)


def test_an_interrupted_run_resumes_exactly_and_a_seed_decides_it(data, tmp_path, monkeypatch):
    state = torch.get_rng_state()
    train(data, tmp_path / "whole", steps=10, **QUICK)
    assert torch.equal(state, torch.get_rng_state())
    monkeypatch.setattr(journal.Journal, "is_due", lambda self: True)
    for stop in 1, 9:

        def interrupt(stage, done, total, stop=stop):
            if done == stop:
                raise KeyboardInterrupt

        with pytest.raises(KeyboardInterrupt):
            train(data, tmp_path / "broken", steps=10, progress=interrupt, **QUICK)
    train(data, tmp_path / "broken", steps=10, **QUICK)
    assert same_checkpoint(tmp_path / "whole", tmp_path / "broken")
    train(data, tmp_path / "other", steps=10, seed=1, **QUICK)
    assert not same_checkpoint(tmp_path / "whole", tmp_path / "other")


def test_ctrl_c_says_how_to_resume(data, tmp_path):
    command = ["-m", "echonlos", "train", data.path, "--epochs", "9999", "--out", tmp_path]
    with subprocess.Popen(
        [sys.executable, *command],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as job:
        next(line for line in job.stderr if line.startswith("Training"))
        job.send_signal(signal.SIGINT)
        message = job.stderr.read()
    assert job.returncode == 130 and "same command" in message and "Traceback" not in message


def test_a_folder_in_use_or_of_another_run_is_left_alone(run, data, cli):
    before = (run / runs.CARD).read_bytes(), (run / runs.LAST).read_bytes()
    options = "--batch-size", 8, "--out", run
    assert "steps 80, not 81" in cli("train", data.path, "--steps", 81, *options).output
    with folders.locked(run):
        assert "another job" in cli("train", data.path, "--steps", 80, *options).output
    assert "other files" in cli("train", data.path, "--out", data.path).output
    assert cli("train", data.path, "--steps", 80, *options).exit_code == 0
    assert before == ((run / runs.CARD).read_bytes(), (run / runs.LAST).read_bytes())


@pytest.mark.parametrize("name", [runs.CARD, runs.BEST, runs.TRAINED])
def test_a_damaged_run_names_its_file(run, tmp_path, name):
    runs.export_run(run, tmp_path)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:99])
    with pytest.raises(InputError, match=f"{name} is damaged"):
        load_model(tmp_path)


def test_fine_tuning_on_mixed_data_reports_each_kind_and_unit_apart(run, data, tmp_path):
    scene = data.scene
    scans = toy_scans(scene, 3, seed=2, per_group=2, recorded=True)
    unmasked = [replace(scan, mask=scan.mask & False) for scan in scans]
    scans = toy_scans(scene, 3, seed=3, per_group=2, recorded=True, relative_depth=True)
    grey = [replace(scan, depth=1 - scan.depth / 8) for scan in scans]
    real = [
        write_dataset(tmp_path / "a", scene, unmasked),
        write_dataset(tmp_path / "b", scene, grey),
    ]
    parent = load_model(run)
    model = train(data, tmp_path / "run", real=real, real_share=0.5, start=parent, steps=2)
    assert runs.fingerprint(parent) == runs.fingerprint(load_model(run)) != runs.fingerprint(model)
    kinds = evaluate(model, [data, *real])["by_kind"]
    assert (kinds["simulated"]["scans"], kinds["recorded"]["scans"]) == (16, 2)
    assert kinds["simulated"]["iou"] > 0.3
    in_metres, relative = (evaluate(parent, each) for each in real)
    assert in_metres["iou"] is None and in_metres["rmse"] < 1
    assert relative["rmse"] is None and relative["iou"] > 0.7 and relative["relative_rmse"] < 0.5
    with pytest.raises(InputError, match="has size small"):
        train(data, tmp_path / "no", start=run, size="paper")


def test_a_feature_folder_stands_for_its_dataset_and_one_group_is_too_few(run, data, tmp_path):
    model = load_model(run)
    store = write_features(tmp_path / "features", model.design, data)
    assert evaluate(model, store.path) == evaluate(model, data.path)
    few = write_features(tmp_path / "few", model.design, toy_scans(data.scene, 1))
    with pytest.raises(InputError, match="only one group"):
        train(few, tmp_path / "run")


def test_two_processes_under_torchrun_train_one_model(data, tmp_path):
    script = tmp_path / "job.py"
    script.write_text(
        "import os, sys, torch, echonlos\n"
        "from echonlos.model.learner import Learner\n"
        "step = Learner.step\n"
        "def watched(self, batch, progress):\n"
        "    terms = step(self, batch, progress)\n"
        "    weights = torch.cat([p.flatten() for p in self.modules.parameters()])\n"
        "    torch.save((batch['levels'], weights), f'{sys.argv[2]}.{os.environ[\"RANK\"]}')\n"
        "    return terms\n"
        "Learner.step = watched\n"
        f"echonlos.train(sys.argv[1], sys.argv[2], steps=3, **{QUICK})\n"
    )
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    launch = (
        f"torch.distributed.run --nproc-per-node 2 --master-addr 127.0.0.1 --master-port {port}"
    )
    loopback = {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    command = [sys.executable, "-m", *launch.split(), script, data.path, tmp_path / "run"]
    subprocess.run(command, check=True, env=os.environ | loopback, timeout=600)
    (seen, weights), (other_seen, other_weights) = (torch.load(tmp_path / f"run.{r}") for r in "01")
    assert len(seen) == len(other_seen) == 2 and not torch.equal(seen, other_seen)
    assert torch.equal(weights, other_weights)
    assert int(runs.read_tensors(tmp_path / "run" / runs.LAST)["step"]) == 3


def test_without_torch_the_commands_say_what_to_install(run, data):
    script = (
        "import sys; sys.modules['torch'] = None\n"
        "from click.testing import CliRunner; from echonlos.cli import main\n"
        "for words in ['train', '--out'], ['evaluate'], ['reconstruct']:\n"
        "    print(CliRunner().invoke(main, words + sys.argv[1:]).output)"
    )
    said = subprocess.check_output([sys.executable, "-c", script, run, data.path], text=True)
    assert said.count("pip install 'echonlos-sim[train]'") == 3
