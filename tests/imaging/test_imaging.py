"""Subtraction and backprojection, against scans that are made without them."""

import json

import numpy as np
import pytest
from point_echoes import point_scan

from echonlos import Scene, iter_scans, render, subtract_empty
from echonlos.model import subtraction
from echonlos.model.backprojection import backprojection_depth, backprojection_picture
from echonlos.model.imaging import aperture, backproject
from echonlos.model.pulses import pulses
from echonlos.simulator.camera import camera_of

SCENE = Scene().replace(signal={"recording": 0.06, "duration": 0.01})
CODES = np.random.default_rng(0).normal(size=(8, 960)).tolist()


@pytest.mark.parametrize(
    ("changes", "mirror"),
    [
        ({}, -1),
        ({"signal": {"emission": "sequential", "latency": 0.003}}, -1),
        ({"signal": {"waveforms": CODES}}, -1),
        ({"rig": {"stops": 11, "microphone_count": 5, "response": [[1e3, 6], [1e4, -6]]}}, -1),
        ({"objects": {"view": "direct"}, "rig": {"aim": 110}, "room": {"occluders": []}}, 1),
    ],
)
def test_a_point_is_imaged_where_it_is(changes, mirror):
    scene, point = SCENE.replace(**changes), np.array([2.3, 4.4, 1.12])
    echoes = point_scan(scene, [point], [(mirror, 1, 1)])
    depth, mask = backprojection_depth(scene, echoes, np.zeros_like(echoes))
    brightest = backprojection_picture(scene, echoes, np.zeros_like(echoes)).argmax()
    found = camera_of(scene).points(depth).reshape(-1, 3)[brightest]
    assert mask.flat[brightest] and mask.sum() < 200
    assert np.linalg.norm((found - point)[:2]) < 0.08  # Pixels and voxels are each 4 cm wide.
    assert abs(found[2] - point[2]) < 0.23  # The line of microphones resolves this at 10 kHz.


def test_each_view_focuses_its_own_floor_bounces_at_phase_zero():
    point, array = np.array([2.3, 4.0, 0.9]), aperture(SCENE, relay=True, floor=True)
    line = point + np.linspace(-0.1, 0.1, 21)[:, None, None] * [0.8, 0.6, 0]
    for view, mirror in (0, (-1, 1, 1)), (2, (-1, 1, -1)):
        heard = pulses(SCENE, point_scan(SCENE, [point], [mirror]), 2000)
        image = backproject(array, heard, line, np.array([[2e3, 8e3, 16e3]]))[:, 0, :, 0]
        assert np.unravel_index(np.abs(image).argmax(), image.shape) == (view, 10)
        assert abs(np.angle(image[view, 10])) < 0.3


@pytest.mark.parametrize("kelvin", [0.5, -4.0])
def test_a_room_rendered_afresh_in_other_air_is_taken_out(kelvin):
    scene = Scene().replace(
        rig={"stops": 2, "microphone_count": 3},
        signal={"recording": 0.25},
        noise={"enabled": False},
        drift={"enabled": False},
        solver={"late_field": False},
    )
    other = scene.replace(
        air={"temperature": 20 + kelvin}, rig={"microphone_gains": [0.2, 0, -0.1]}
    )
    empty, echoes = (next(iter_scans("empty", 1, scene=each)).echoes for each in (scene, other))
    left = np.linalg.norm(subtract_empty(scene, echoes, empty)) / np.linalg.norm(echoes - empty)
    assert 20 * np.log10(left) < -15


def test_subtraction_keeps_the_objects_echo():
    scene = Scene().replace(signal={"recording": 0.2}, noise={"enabled": False})
    scan, without = (next(iter_scans(name, 1, scene=scene)) for name in ("mannequin", "empty"))
    echo, rest = scan.echoes - without.echoes, subtract_empty(scene, scan.echoes, scan.empty)
    assert np.linalg.norm(rest - echo) < 0.5 * np.linalg.norm(echo)


def test_the_commands_offer_backprojection(cli, tmp_path):
    data = render(
        "extinguisher", 2, tmp_path / "data", scene=SCENE.replace(noise={"enabled": False})
    )
    report = json.loads(cli("evaluate", data.path, "--method", "backprojection", "--json").stdout)
    assert report["scans"] == 2 and report["iou"] > 0.05 and report["object_rmse"] < 0.15
    result = cli("reconstruct", data.path, "--method", "backprojection", "--out", tmp_path / "out")
    assert result.exit_code == 0 and len(list((tmp_path / "out").iterdir())) == 6


def test_a_stretched_response_comes_with_its_true_slope():
    times, stretch = np.arange(400), 1e-3
    wave = np.sin(0.9 * times).astype(np.float32)[None, None]
    value, slope = subtraction._stretched(wave, stretch, subtraction._interpolators())
    angles = 0.9 * times[20:-20] * (1 + stretch)
    np.testing.assert_allclose(value[0, 0, 20:-20], np.sin(angles), atol=0.005)
    np.testing.assert_allclose(slope[0, 0, 20:-20], 0.9 * np.cos(angles), atol=0.005)
