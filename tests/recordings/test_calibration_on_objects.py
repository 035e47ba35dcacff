"""Calibration on what scatters: a known object, and small things on a turntable."""

from dataclasses import replace

import numpy as np
import pytest
import trimesh

import echonlos
from echonlos.errors import InputError
from echonlos.simulator.calibration_focus import focus_latency
from echonlos.simulator.transducers import curve_gain

CENTRE = np.array([1.0, 1.0])


def circling(degrees=360, stops=60, latency=0.0):
    """A speaker over a microphone, carried round an arc about the objects."""
    angles = np.radians(np.arange(stops) * degrees / stops)
    places = CENTRE + 0.8 * np.column_stack([np.cos(angles), np.sin(angles)])
    return echonlos.Scene().replace(
        room={"size": [2.0] * 3, "absorption": 1.0, "scattering": 0.0, "occluders": []},
        rig={
            "speakers": [[[x, y, 0.26]] for x, y in places],
            "microphones": [[[x, y, 0.22]] for x, y in places],
            "target": [*CENTRE, 0.0],
            "speaker_model": "ideal",
            "microphone_model": "ideal",
        },
        signal={"recording": 0.012, "duration": 0.002, "chirp": [5e3, 2e4], "latency": latency},
        objects={
            "view": "direct",
            "position": CENTRE.tolist(),
            "distance": [0.5, 1.5],
            "heading": 0,
            "heading_spread": 0,
            "tilt": 0,
        },
        camera={"position": [*CENTRE, 1.0], "target": [*CENTRE, 0.0], "pixels": 16},
        solver={"late_field": False},
        noise={"ambient": 0.0, "microphone": 0.0, "hum": 0.0, "transient_rate": 0.0},
        drift={"enabled": False},
    )


def screws():
    heads = [[0.06, 0.02], [-0.06, -0.02], [0.01, -0.05], [-0.02, 0.05]]
    return trimesh.util.concatenate(
        [trimesh.creation.icosphere(2, 0.002).apply_translation([*at, 0.002]) for at in heads]
    )


def scan_of(scene, thing):
    return next(echonlos.iter_scans(thing, 1, scene=scene))


@pytest.mark.parametrize("latency", [1e-4, 2.1e-4])
def test_screws_on_a_turntable_give_the_latency(latency):
    empty = scan_of(circling(latency=latency), screws()).echoes
    found = focus_latency(circling(latency=1.6e-4), empty)
    # A head's near side answers a little before its centre would.
    assert found.signal.latency == pytest.approx(latency - 1e-5, abs=1e-5)


def test_a_late_echo_outweighs_a_punctual_direct_sound_however_the_table_is_turned(tmp_path):
    punctual, late = (scan_of(circling(latency=lag), screws()) for lag in (1e-4, 1.6e-4))
    echo = late.echoes - late.empty
    clutter = np.random.default_rng(0).normal(0, 1 * echo.std(), echo.shape).astype(np.float32)
    tables = [punctual.empty + clutter + np.roll(echo, 7 * k, axis=0) for k in range(8)]
    scans = [
        replace(punctual, echoes=table, empty=table, index=k, group=k, recorded=True)
        for k, table in enumerate(tables)
    ]
    found = echonlos.calibrate(echonlos.write_dataset(tmp_path / "data", circling(), scans))
    assert found.scene.signal.latency == pytest.approx(1.5e-4, abs=1e-5)


@pytest.mark.parametrize(("degrees", "thing"), [(360, "empty"), (120, screws())])
def test_a_bare_table_or_a_rig_on_one_side_gives_no_focus(degrees, thing):
    scene = circling(degrees)
    assert focus_latency(scene, scan_of(scene, thing).echoes) is None


def test_a_misplaced_object_is_moved_back_and_the_given_mesh_is_left_alone():
    scene, ball = circling(stops=12), trimesh.creation.icosphere(3, 0.05)
    scan = scan_of(scene, ball.apply_translation([0, 0, 0.05]))
    true = ball.copy().apply_transform(scan.pose)
    wrong = true.copy().apply_translation([0.004, -0.003, 0])
    found = echonlos.locate_object(scene, scan.echoes - scan.empty, wrong, stops=range(0, 12, 2))
    assert found.centroid == pytest.approx(true.centroid, abs=3e-4)
    assert wrong.centroid == pytest.approx(true.centroid + np.array([0.004, -0.003, 0]))


@pytest.mark.parametrize("fit", [echonlos.calibrate_on_object, echonlos.locate_object])
@pytest.mark.parametrize(("stops", "cause"), [([], "0 to 11"), ([12], "0 to 11"), ([0], "silent")])
def test_stops_that_cannot_be_used_are_refused(fit, stops, cause):
    scene = circling(stops=12)
    with pytest.raises(InputError, match=cause):
        fit(scene, np.zeros(scene.scan_shape), screws(), stops)


def test_a_known_object_gives_latency_and_response_from_the_chosen_stops(tiny_scene):
    fixed = {"position": [0.5, 1.7], "heading": 0, "heading_spread": 0, "tilt": 0}
    scene = tiny_scene.replace(
        objects={"view": "any", **fixed},
        room={"absorption": 1.0},
        signal={"recording": 0.03},
        noise={"enabled": False},
        drift={"enabled": False},
    )
    hidden = scene.replace(rig={"response": [[800, -4], [6000, 4]]}, signal={"latency": 2e-4})
    ball = trimesh.creation.icosphere(3, 0.3).apply_translation([0, 0, 0.3])
    scan = scan_of(hidden, ball)
    echo = scan.echoes - scan.empty
    echo[0] = 0
    found = echonlos.calibrate_on_object(scene, echo, ball.apply_transform(scan.pose), stops=[1])
    band = np.geomspace(1000, 6000, 8)
    levels = [
        20 * np.log10(curve_gain(each.rig.response, band)) + each.signal.level
        for each in (found, hidden)
    ]
    assert found.signal.latency == pytest.approx(2e-4, abs=1e-5)
    assert levels[0] == pytest.approx(levels[1], abs=1)
