"""The noise has the levels, colour and coherence that the scene states."""

import numpy as np
import pytest
import soundfile
from acoustic_answers import free_field
from scipy import signal

from echonlos import InputError, iter_scans
from echonlos.simulator.noise import a_weighting

OFF = {"ambient": -100, "hum": -100, "microphone": -100, "transient_rate": 0}


def noise(**settings):
    """Eight seconds at two microphones 0.1 m apart, with the speaker all but silent."""
    scene = free_field([[9, 9, 9]], [[2, 2, 2], [2, 2.1, 2]], 8.0, noise=OFF | settings)
    scene = scene.replace(signal={"level": -50}, drift={"enabled": False})
    return next(iter_scans("empty", 1, scene=scene)).echoes[0].astype(float)


def weighted_level(sound):
    frequencies, density = signal.periodogram(sound, 48_000)
    weights = a_weighting(frequencies) ** 2 * (frequencies <= 20_000)
    return 10 * np.log10(density.mean(axis=0) @ weights * frequencies[1] / 20e-6**2)


def test_the_a_weighting_follows_the_table_of_iec_61672():
    levels = 20 * np.log10(a_weighting(np.array([31.623, 125.89, 1000, 3981, 15_849])))
    np.testing.assert_allclose(levels, [-39.4, -16.1, 0, 1.0, -6.6], atol=0.06)


@pytest.mark.parametrize("source", ["ambient", "hum", "microphone"])
def test_each_source_has_its_level(source):
    assert weighted_level(noise(**{source: 47.0})) == pytest.approx(47, abs=0.3)


def test_ambient_noise_is_coloured_and_diffuse_and_self_noise_is_neither():
    ambient, own = noise(ambient=40, spectrum=[[100, 0], [10_000, -20]]), noise(microphone=40)
    for sound, fall, shared in (ambient, 10, 1), (own, 0, 0):
        frequencies, cross = signal.csd(*sound, 48_000, nperseg=512)
        density = signal.welch(sound, 48_000, nperseg=512)[1].mean(axis=0)
        diffuse = shared * np.sinc(2 * frequencies * 0.1 / 343.9)
        np.testing.assert_allclose((cross.real / density)[3:80], diffuse[3:80], atol=0.08)
        assert 10 * np.log10(density[8] / density[80]) == pytest.approx(fall, abs=0.6)


def test_transients_come_at_their_rate():
    power = noise(transient_rate=2, microphone=0)[0].reshape(-1, 480).var(axis=1)
    onsets = np.sum((power[1:] > 20e-6**2 * 1e4) & (power[1:] > 10 * power[:-1]))
    assert 6 <= onsets <= 28  # Poisson with a mean of 16.


def test_a_users_file_gives_the_colour_and_the_scene_the_level(tmp_path):
    band = signal.butter(4, [600, 800], "band", fs=44_100, output="sos")
    hiss = signal.sosfilt(band, np.random.default_rng(0).normal(size=400_000))
    soundfile.write(tmp_path / "hiss.wav", 0.01 * hiss, 44_100, "FLOAT")
    sound = noise(ambient=52, file=str(tmp_path / "hiss.wav"))
    assert weighted_level(sound) == pytest.approx(52, abs=0.7)
    frequencies, density = signal.welch(sound[0], 48_000, nperseg=2048)
    assert 600 < frequencies[density.argmax()] < 800
    soundfile.write(tmp_path / "silent.wav", 0 * hiss, 44_100)
    with pytest.raises(InputError, match="silent"):
        noise(file=str(tmp_path / "silent.wav"))
