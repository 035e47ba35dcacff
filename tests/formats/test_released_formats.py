"""Files that released versions wrote must always open, whole. Never write them again."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from echonlos import Scene, load_model, open_dataset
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


def test_a_run_of_version_1(tmp_path):
    shutil.unpack_archive(
        V1 / "run.zip", tmp_path
    )  # Its weights are mostly zeros, to keep it small.
    model, scan = load_model(tmp_path, "cpu"), open_dataset(V1 / "simulated")[0]
    depth = model.predict(scan.echoes, scan.empty).depth
    assert (model.name, model.classes, len(model.trained)) == ("plain-cnn", ("letter-L",), 1)
    assert (depth.mean(), depth[8, 8]) == pytest.approx((5.538, 9.352), abs=0.02)
