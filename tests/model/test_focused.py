"""The focused model, and the weights that ship for it."""

import json

import numpy as np
import pytest
import torch
from scripts import ROOT

from echonlos import RenderedScans, Scene, iter_scans, load_model, render, train
from echonlos.model.metrics import iou
from echonlos.model.registry import design_of


@pytest.fixture(scope="module")
def shipped():
    return load_model(device="cpu")


def test_the_shipped_weights_are_small_and_for_the_default_scene(shipped):
    assert sum(path.stat().st_size for path in (ROOT / "model" / "weights").iterdir()) < 8e6
    assert shipped.name == "focused" and shipped.scene == Scene()


def test_the_shipped_model_draws_seen_and_unseen_classes_from_the_command_line(cli, tmp_path):
    data = render(["letter-N", "mannequin", "letter-O", "letter-H"], 12, tmp_path / "data", seed=5)
    report = json.loads(cli("evaluate", data.path, "--json").stdout)
    assert report["iou"] > 0.65 and report["object_rmse"] < 0.04
    assert [part["scans"] for part in report["by_novelty"].values()] == [6, 6]
    assert cli("reconstruct", data.path, "--index", 3, "--out", tmp_path / "out").exit_code == 0
    assert np.load(tmp_path / "out" / "scan-00003.npz")["mask"].any()


def test_it_draws_nothing_where_nothing_is(shipped):
    for scan in iter_scans("empty", 4, seed=6):
        assert not shipped.predict(scan.echoes, scan.empty).mask.any()
    silence = np.zeros_like(scan.echoes)
    assert not shipped.predict(silence, silence).mask.any()


def test_it_needs_neither_an_empty_scan_nor_pascals(shipped):
    scans = list(iter_scans("mannequin", 8, seed=7))
    assert np.mean([iou(shipped.predict(scan.echoes).mask, scan.mask) for scan in scans]) > 0.3
    first, louder = (shipped.predict(g * scans[0].echoes, g * scans[0].empty) for g in (1, 300))
    assert iou(first.mask, louder.mask) > 0.95


def test_training_takes_the_window_that_holds_the_object():
    design = design_of("focused", Scene())
    scan = next(iter_scans("sign-round", 1, seed=8))
    features = design.features(scan.echoes, scan.empty)
    held = design.training_extras(scan, features)["held"]
    assert held.max() == 1 and held.min() < 0.5
    arrays = features | {"held": held, "depth": scan.depth, "grey": scan.depth, "mask": scan.mask}
    torch.manual_seed(0)
    batch = design.augment({name: torch.tensor(np.array([a] * 40)) for name, a in arrays.items()})
    right = np.isin(batch["frame"][:, 0, 1], features["frame"][held == 1, 1])
    assert 0.7 < right.mean() < 1 and batch["mask"][right].any(1).any(1).all()


def test_it_learns_on_another_rig(tiny_scene, tmp_path):
    scene = tiny_scene.replace(rig={"stops": 5}, noise={"enabled": False})
    data = render("sign-square", 48, tmp_path / "data", scene=scene, workers=1)
    model = train(data, tmp_path / "run", model="focused", steps=40, batch_size=8, device="cpu")
    scans = iter_scans("sign-square", 12, scene=scene, seed=1)
    assert np.mean([iou(model.predict(s.echoes, s.empty).mask, s.mask) for s in scans]) > 0.25


def test_loader_workers_share_out_the_scans_that_render_would_write(tiny_scene):
    scans = RenderedScans("letter-L", 20, scene=tiny_scene, seed=3)
    loader = torch.utils.data.DataLoader(scans, 4, num_workers=2, multiprocessing_context="spawn")
    echoes = {
        int(i): e for batch in loader for i, e in zip(batch["index"], batch["echoes"], strict=True)
    }
    assert sorted(echoes) == list(range(20))
    last = next(iter_scans("letter-L", 20, scene=tiny_scene, seed=3, start=19))
    assert np.array_equal(echoes[19], last.echoes)
