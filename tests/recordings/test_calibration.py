"""Calibration recovers values that were hidden in a simulated rig."""

from dataclasses import replace

import numpy as np
import pytest

import echonlos
from echonlos.errors import InputError
from echonlos.simulator.calibration_decay import decay_time
from echonlos.simulator.noise import densities
from echonlos.simulator.transducers import curve_gain


def dataset(folder, hidden, stated, change=lambda echoes: echoes):
    scan = next(echonlos.iter_scans("empty", 1, scene=hidden, seed=7))
    scan = replace(scan, echoes=change(scan.echoes), empty=change(scan.empty), recorded=True)
    return echonlos.write_dataset(folder / "data", stated, [scan])


def chain_levels(scene, frequencies):
    return 20 * np.log10(curve_gain(scene.rig.response, frequencies)) + scene.signal.level


@pytest.mark.parametrize(
    ("emission", "latency", "temperature", "wall", "aim", "decay"),
    [("simultaneous", 0.00413, 26.0, 1.13, 33.0, 0.35), ("sequential", 0.0, 13.0, 1.52, 36.0, 0.8)],
)
def test_hidden_values_are_recovered(
    tmp_path, tiny_scene, emission, latency, temperature, wall, aim, decay
):
    drawing = tiny_scene.replace(
        rig={"stops": 3, "speaker_count": 3, "microphone_count": 3},
        signal={"recording": decay, "emission": emission},
    )
    hidden = drawing.replace(
        room={"decay_time": decay},
        air={"temperature": temperature},
        rig={
            "centre": [wall, 1.2],
            "aim": aim,
            "response": [[500, 3], [2000, -3], [6000, 2]],
            "speaker_gains": [2, -1, -1],
            "microphone_gains": [-1.5, 0, 1.5],
        },
        signal={"latency": latency, "level": 64},
        noise={"ambient": 50},
        drift={"absorption": 0},
    )
    result = echonlos.calibrate(dataset(tmp_path, hidden, drawing))
    found = result.scene
    assert not result.left
    assert found.signal.latency == pytest.approx(latency, abs=2e-5)  # a third of a sample
    assert found.air.temperature == pytest.approx(temperature, abs=1)
    assert found.rig.centre == pytest.approx((wall, 1.2), abs=0.003)  # a sixteenth of a wavelength
    assert found.rig.aim == pytest.approx(aim, abs=0.5)
    assert found.rig.speaker_gains == pytest.approx(hidden.rig.speaker_gains, abs=0.4)
    assert found.rig.microphone_gains == pytest.approx(hidden.rig.microphone_gains, abs=0.4)
    assert decay_time(found) == pytest.approx(decay, rel=0.15)
    band = np.geomspace(500, 6000, 12)
    errors = chain_levels(found, band) - chain_levels(hidden, band)
    assert np.sqrt(np.mean(errors**2)) < 1  # The diffuse tail overlaps the wall's echo.
    heard, true = (10 * np.log10(sum(densities(scene, band))) for scene in (found, hidden))
    assert heard == pytest.approx(true, abs=3)
    assert result.likeness[0] < 0.5 < 0.85 < result.likeness[1]


def test_what_the_data_cannot_show_is_left_alone(tmp_path, tiny_scene):
    hidden = tiny_scene.replace(room={"absorption": 1.0}, signal={"latency": 0.002, "level": 60})
    result = echonlos.calibrate(dataset(tmp_path, hidden, tiny_scene), keep=["response"])
    assert set(result.left) == {"wall", "temperature", "decay", "response"}
    assert (result.scene.air, result.scene.room) == (tiny_scene.air, tiny_scene.room)
    assert (result.scene.rig.centre, result.scene.rig.response) == (tiny_scene.rig.centre, ())
    assert result.scene.signal.level == pytest.approx(60, abs=0.5)


def test_recordings_without_one_latency_are_refused(tmp_path, tiny_scene):
    def late_second_stop(echoes):
        return np.array([echoes[0], np.roll(echoes[1], 30, axis=-1)])

    with pytest.raises(InputError, match="no one latency"):
        echonlos.calibrate(dataset(tmp_path, tiny_scene, tiny_scene, late_second_stop))


def test_the_command_writes_a_scene_and_a_figure_and_overwrites_neither(tmp_path, tiny_scene, cli):
    hidden = tiny_scene.replace(signal={"latency": 0.003})
    arguments = (
        "calibrate",
        dataset(tmp_path, hidden, tiny_scene).path,
        "--out",
        tmp_path / "a.toml",
    )
    assert "Did you mean 'temperature'" in cli(*arguments, "--keep", "temp").output
    result = cli(*arguments, "--keep", "temperature")
    assert "(kept)" in result.output
    fitted = echonlos.Scene.from_file(tmp_path / "a.toml")
    assert fitted.signal.latency == pytest.approx(0.003, abs=2e-5)
    assert fitted.air == tiny_scene.air
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")
    assert "already exists" in cli(*arguments).output
