"""Files that released versions wrote must always open, whole. Never write them again."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from echonlos import Scene, load_model, open_dataset, render, train
from echonlos.simulator.dataset import verify_dataset

V1 = Path(__file__).parent / "v1"


def total(sound):
    return np.abs(sound).sum(dtype=float)


def test_a_scene_file_of_version_1():
    scene = Scene.from_file(V1 / "scene.toml")
    assert scene.scan_shape == (1, 2, 400) and scene == open_dataset(V1 / "simulated").scene


def test_datasets_of_version_1():
    simulated, recorded = open_dataset(V1 / "simulated"), open_dataset(V1 / "recorded")
    for data in simulated, recorded:
        verify_dataset(data.path)
    scan, other = simulated
    assert (scan.label, other.label, simulated.seed) == ("letter-L", "empty", 1)
    sums = [
        total(array) for array in (scan.echoes, other.echoes, scan.empty, scan.depth, scan.mask)
    ]
    assert sums == pytest.approx([309.87194, 307.38318, 307.32826, 1388.3186, 6])
    assert scan.pose.shape == (4, 4) and other.pose is None
    (copy,) = recorded
    assert (copy.label, copy.recorded, copy.empty) == ("chair é", True, None)
    assert total(copy.echoes) == pytest.approx(309.87194)


@pytest.mark.parametrize(
    ("version", "name", "size", "level", "depths"),
    [
        ("v1", "plain-cnn", "small-v1", 90.592, (5.538, 9.352)),
        ("v2", "hierarchical", "small", 91.761, (5.535, 9.350)),
    ],
)
def test_a_run_reads_a_scan_as_it_did(tmp_path, version, name, size, level, depths):
    # Its weights are mostly zeros, to keep it small.
    shutil.unpack_archive(V1.with_name(version) / "run.zip", tmp_path)
    model, scan = load_model(tmp_path, "cpu"), open_dataset(V1 / "simulated")[0]
    assert (model.name, model.design.size) == (name, size)
    assert (model.classes, len(model.trained)) == (("letter-L",), 1)
    levels = model.design.features(scan.echoes, scan.empty)["levels"]
    depth = model.predict(scan.echoes, scan.empty).depth
    assert (levels.mean(), depth.mean(), depth[8, 8]) == pytest.approx((level, *depths), abs=0.02)


def test_a_run_of_version_1_is_fine_tuned_into_one_that_opens(tmp_path):
    shutil.unpack_archive(V1 / "run.zip", tmp_path / "old")
    data = render("letter-L", 20, tmp_path / "data", scene=V1 / "scene.toml", workers=1)
    train(data, tmp_path / "new", start=tmp_path / "old", steps=1, batch_size=2)
    assert load_model(tmp_path / "new", "cpu").design.size == "small-v1"
