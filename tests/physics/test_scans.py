"""Whole scans: emission, level, drift and labels."""

from dataclasses import replace

import numpy as np
import pytest
import trimesh
from acoustic_answers import error_db, free_field
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.signal import fftconvolve

from echonlos import InputError, Scene, compress, impulse_responses, iter_scans, subtract_empty
from echonlos.meshes.catalogue import resolve
from echonlos.simulator import rig, transducers
from echonlos.simulator.acoustics import acoustics_of
from echonlos.simulator.camera import MIRROR, camera_of
from echonlos.simulator.drift import no_drift
from echonlos.simulator.emission import waveforms
from echonlos.simulator.recorder import record, scan_chain
from echonlos.simulator.room import render_room
from echonlos.simulator.scans import pose_object

STILL = {"noise": {"enabled": False}, "drift": {"enabled": False}}


def scan_of(scene, name="empty", seed=0):
    return next(iter_scans(name, 1, scene=scene, seed=seed))


def test_swapping_speakers_and_microphones_changes_nothing():
    first = [[1.3, 1.2, 0.7], [1.35, 1.15, 1.1]]
    second = [[1.1, 1.0, 0.9], [1.15, 0.9, 1.3], [1.0, 0.95, 0.6]]
    ideal = {"speaker_model": "ideal", "microphone_model": "ideal"}
    mesh, _ = pose_object(Scene(), resolve("mannequin"), 0, 0)
    responses = []
    for speakers, microphones in (first, second), (second, first):
        scene = Scene().replace(
            rig=ideal | {"speakers": [speakers], "microphones": [microphones]},
            signal={"recording": 0.15},
        )
        room = impulse_responses(scene)[0]
        responses.append((room, impulse_responses(scene, mesh)[0] - room))
    for there, back in zip(*responses, strict=True):
        assert error_db(there, back.swapaxes(0, 1)) < -35


def test_speakers_together_equal_the_sum_of_single_ones(tiny_scene):
    scene = tiny_scene.replace(**STILL).replace(rig={"speaker_gains": [0, -4]})
    together = scan_of(scene, "letter-L")
    apart = scan_of(scene.replace(signal={"emission": "sequential"}), "letter-L")

    def summed(sound):
        return sound.reshape(2, 2, 2, -1).sum(axis=2)

    assert error_db(summed(apart.empty), together.empty) < -80
    assert error_db(summed(apart.echoes - apart.empty), together.echoes - together.empty) < -40


def test_each_speaker_plays_its_own_waveform_through_its_response(tiny_scene):
    played = np.random.default_rng(0).normal(size=(2, 200)) * np.hanning(200)
    played = fftconvolve(played, [[0.25, 0.5, 0.25]])
    scene = tiny_scene.replace(**STILL).replace(
        signal={"waveforms": played.tolist()}, solver={"late_field": False}
    )
    heard = fftconvolve(impulse_responses(scene), played[None, :, None], axes=-1).sum(axis=1)
    expected = heard[..., : scene.signal.samples] * transducers.drive(scene)
    # The public responses lack what a band-limited pulse has before time zero.
    assert error_db(scan_of(scene).echoes[..., 250:], expected[..., 250:]) < -30


@pytest.mark.parametrize("level", [70.0, 83.0])
def test_all_speakers_give_the_stated_level_at_5_m(level):
    line = [[7.0, 6.0, 5.65 + 0.1 * index] for index in range(8)]
    scene = free_field(line, [[2.0, 6.0, 6.0]], 0.15, **STILL).replace(
        rig={"speaker_model": "coaxial", "aim": 0}, signal={"level": level}
    )
    power = np.sum(scan_of(scene).echoes.astype(float) ** 2) / waveforms(scene.signal).shape[1]
    assert 10 * np.log10(power / 20e-6**2) == pytest.approx(level, abs=0.2)


def test_the_compressed_echo_stands_at_the_range_of_the_label():
    scene = Scene()
    middle = rig.speakers(scene.rig).positions[4].mean(axis=0) * MIRROR
    for scan in iter_scans(["mannequin", "extinguisher", "mannequin-backpack"], 3, seed=3):
        points = camera_of(scene).points(scan.depth)[scan.mask]
        ranges = np.linalg.norm(points - middle, axis=1)
        rest = subtract_empty(scene, scan.echoes, scan.empty)
        power = np.sum(np.abs(compress(scene, np.gradient(rest[4], axis=-1))) ** 2, axis=(0, 1))
        metres = np.arange(len(power)) / 48_000 * scene.air.speed_of_sound / 2
        peak = metres[np.argmax(power * (metres > 2.8))]  # No object is nearer.
        # The strongest echo may come by the floor, which is up to 0.25 m farther.
        assert ranges.min() - 0.05 < peak < ranges.max() + 0.25


def drifted(scene, **drift):
    acoustics, rng = acoustics_of(scene), np.random.default_rng(0)
    room = render_room(acoustics, rng, True, None)
    changed = replace(no_drift(acoustics), **drift)
    return record(acoustics, scan_chain(acoustics), room, None, changed, rng)


@pytest.fixture
def mirrors(tiny_scene):
    """A room without its tail, which is another draw whenever it is rendered afresh."""
    return tiny_scene.replace(
        noise={"enabled": False},
        drift={"absorption": 0.0},
        signal={"sample_rate": 48_000},
        solver={"late_field": False, "early_time": 1.0, "max_order": 6},
    )


def test_a_stretch_matches_a_room_rendered_afresh_in_warmer_air(mirrors):
    warm = mirrors.replace(air={"temperature": 20.5})
    before, after = drifted(mirrors), drifted(warm)
    stretched = drifted(mirrors, speed=warm.air.speed_of_sound / mirrors.air.speed_of_sound)
    assert error_db(stretched - before, after - before) < -25


def test_the_slope_matches_a_room_rendered_afresh_with_the_stage_moved(mirrors):
    centre = mirrors.rig.centre + 3e-4 * rig.travel(mirrors.rig)[0, :2]
    before, after = drifted(mirrors), drifted(mirrors.replace(rig={"centre": centre.tolist()}))
    assert error_db(drifted(mirrors, errors=np.full(2, 3e-4)) - before, after - before) < -18


def test_the_empty_scan_is_shared_by_a_group_and_never_cancels(tiny_scene):
    scans = list(iter_scans("empty", 17, scene=tiny_scene.replace(noise={"enabled": False})))
    assert scans[0].empty is scans[15].empty
    assert not np.array_equal(scans[15].empty, scans[16].empty)
    assert all(-55 < error_db(scan.echoes, scan.empty) < -10 for scan in scans)


def test_an_echo_reverberates_and_dies_away_with_the_room(tiny_scene):
    scene = tiny_scene.replace(**STILL).replace(signal={"recording": 0.4})
    scan = scan_of(scene, "mannequin")
    echo, room = scan.echoes - scan.empty, scan.empty

    def level(sound, start):
        return 10 * np.log10(np.mean(sound[..., start : start + 1200].astype(float) ** 2) + 1e-30)

    # In a diffuse field, the share of the sound that has met the object grows as s c t / V.
    cross_section = pose_object(scene, resolve("mannequin"), 0, 0)[0].area / 2
    for start in 2400, 4200:
        share = cross_section * 343 * (start + 600) / 16_000 / np.prod(scene.room.size)
        assert level(echo, start) - level(room, start) == pytest.approx(10 * np.log10(share), abs=5)
    dry = scan_of(scene.replace(solver={"echo_reverberation": False}), "mannequin")
    assert level(dry.echoes - dry.empty, 2400) < level(echo, 2400) - 20


def test_a_transducer_outside_the_room_is_refused_by_name():
    with pytest.raises(InputError, match=r"microphone 1 at stop 0.*outside the room"):
        free_field([[1, 1, 1]], [[2, 1, 1], [2, 13, 1]])


@given(
    size=st.tuples(st.floats(3, 12), st.floats(3, 12), st.floats(2, 5)),
    absorption=st.sampled_from([0.0, 0.3, 1.0, "brickwork"]),
    scattering=st.sampled_from([0.0, 0.5, 1.0]),
    height=st.sampled_from([None, 0.4, 1.5]),
    counts=st.tuples(st.integers(1, 3), st.integers(1, 9), st.integers(1, 9)),
    rate=st.sampled_from([4000, 11_025, 48_000]),
    recording=st.sampled_from([0.001, 0.02, 0.06]),
    emission=st.sampled_from(["simultaneous", "sequential"]),
    latency=st.sampled_from([-0.002, 0.0, 0.01]),
    scale=st.sampled_from([0.05, 1.0]),
)
def test_any_valid_scene_gives_finite_scans_of_its_shape(
    size, absorption, scattering, height, counts, rate, recording, emission, latency, scale
):
    occluder = {"start": [1.2, 2.0], "end": [2.5, 2.0], "height": height}
    scene = Scene().replace(
        room={"size": size, "absorption": absorption, "scattering": scattering}
        | {"occluders": [occluder]},
        rig=dict(zip(["stops", "speaker_count", "microphone_count"], counts, strict=True)),
        signal={"sample_rate": rate, "recording": recording, "emission": emission}
        | {"latency": latency, "duration": 0.005},
        objects={"view": "any", "position": [2.2, 2.5], "scale": scale},
        camera={"pixels": 16},
    )
    assume(rate * recording * np.prod(counts) < 2e5)
    scan = scan_of(scene, trimesh.creation.box([0.3, 0.2, 0.5]) if scale == 1 else "letter-T")
    assert scan.echoes.shape == scan.empty.shape == scene.scan_shape
    assert np.isfinite(scan.echoes).all() and np.abs(scan.echoes).max() < 100
    assert scan.depth.shape == scan.mask.shape == (16, 16)
