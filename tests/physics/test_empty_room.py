import numpy as np
import pyroomacoustics
import pytest
from acoustic_answers import agreement, error_db, free_field, rigid_half_plane, spectrum
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import signal

from echonlos import Scene, impulse_responses
from echonlos.errors import InputError
from echonlos.simulator import air

SPEAKER, MICROPHONE, SIZE = [1.1, 1.7, 1.2], [3.2, 2.9, 1.7], [5.3, 4.1, 3.0]


def plain_room(absorption, scattering, recording, microphones=(MICROPHONE,), **solver):
    room = {"size": SIZE, "absorption": absorption, "scattering": scattering}
    return free_field([SPEAKER], microphones, recording, room=room, solver=solver)


def band(responses, low, high):
    return signal.sosfiltfilt(
        signal.butter(4, [low, high], "band", fs=48_000, output="sos"), responses
    )


def decay_time(responses):
    """Schroeder's integral of the mean energy, fitted from -5 to -35 dB."""
    remaining = np.cumsum(np.sum(responses.reshape(-1, responses.shape[-1]) ** 2, axis=0)[::-1])[
        ::-1
    ]
    level = 10 * np.log10(remaining / remaining[0] + 1e-30)
    fitted = np.flatnonzero((level < -5) & (level > -35))
    return -60 / np.polyfit(fitted / 48_000, level[fitted], 1)[0]


@settings(max_examples=20)
@given(st.floats(2.0, 9.0), st.sampled_from([16_000, 44_100, 48_000, 192_000]), st.floats(-10, 40))
def test_a_direct_path_has_its_delay_and_a_gain_of_one_over_r(distance, rate, temperature):
    scene = free_field(
        [[1, 6, 6]], [[1 + distance, 6, 6]], 0.04, rate, air={"temperature": temperature}
    )
    frequencies = np.linspace(0, 0.42 * rate, 50)
    ours = spectrum(impulse_responses(scene)[0, 0, 0], frequencies, rate)
    exact = np.exp(-2j * np.pi * frequencies * distance / scene.air.speed_of_sound) / distance
    assert error_db(ours, exact) < -40


def test_the_first_40_ms_match_pyroomacoustics():
    walls = {"west": 0.1, "east": 0.2, "south": 0.3, "north": 0.4, "floor": 0.05, "ceiling": 0.5}
    scene = plain_room(walls, 0.0, 0.06)
    peer = pyroomacoustics.ShoeBox(
        SIZE, 48_000, max_order=12, materials=pyroomacoustics.make_materials(**walls)
    )
    peer.set_sound_speed(scene.air.speed_of_sound)
    peer.add_source(SPEAKER).add_microphone(MICROPHONE).compute_rir()
    theirs = peer.rir[0][0][40 : 40 + scene.signal.samples]  # its responses start 40 samples late
    ours, theirs = band([impulse_responses(scene)[0, 0, 0], theirs], 100, 20_000)[:, :1920]
    correlation, level = agreement(ours, theirs)
    assert correlation >= 0.98
    assert abs(level) <= 0.5


@pytest.mark.parametrize(("absorption", "scattering"), [(0.15, 1.0), (0.3, 1.0), (0.25, 0.3)])
def test_diffuse_decay_is_near_eyrings(absorption, scattering):
    area = 2 * (SIZE[0] * SIZE[1] + SIZE[0] * SIZE[2] + SIZE[1] * SIZE[2])
    eyring = 0.161 * np.prod(SIZE) / (-area * np.log(1 - absorption))
    assert (
        0.85
        <= decay_time(impulse_responses(plain_room(absorption, scattering, 0.7))) / eyring
        <= 1.3
    )


def test_the_default_room_decays_in_about_0_6_s_at_1_khz():
    scene = Scene().replace(rig={"stops": 2, "speaker_count": 2, "microphone_count": 4})
    assert 0.5 <= decay_time(band(impulse_responses(scene)[..., 2400:], 707, 1414)) <= 0.7


def test_energy_is_continuous_where_rays_take_over_from_images():
    """Images of one sign pile up at low frequencies, which rays cannot know; hence the band."""
    microphones = [MICROPHONE, [3.5, 2.6, 1.4], [3.0, 3.1, 2.0]]
    images = impulse_responses(plain_room(0.2, 0.0, 0.1, microphones, early_time=0.1, max_order=25))
    rays = impulse_responses(plain_room(0.2, 0.0, 0.1, microphones, early_time=0.03))
    ours, theirs = band([rays, images], 2000, 20_000)
    for window in slice(1200, 1920), slice(1920, 3000), slice(3000, 4500):
        assert abs(agreement(ours[..., window], theirs[..., window])[1]) < 1.5


def test_scattering_moves_energy_to_the_tail_and_loses_none():
    mirrored, scattered = (
        band(impulse_responses(plain_room(0.2, s, 0.4)), 2000, 20_000) for s in (0.0, 0.6)
    )
    assert abs(agreement(scattered, mirrored)[1]) < 1


@pytest.mark.parametrize("spacing", [0.05, 0.2])
def test_the_tail_has_the_coherence_of_a_diffuse_field(spacing):
    scene = plain_room(0.02, 1.0, 2.0, [MICROPHONE, np.add(MICROPHONE, [0, spacing, 0])])
    first, second = impulse_responses(scene)[0, 0, :, 4800:]
    frequencies, cross = signal.csd(first, second, 48_000, nperseg=512)
    powers = signal.welch(np.array([first, second]), 48_000, nperseg=512)[1]
    expected = np.sinc(2 * frequencies * spacing / scene.air.speed_of_sound)
    error = (cross.real / np.sqrt(powers.prod(axis=0)) - expected)[1:60]
    assert np.sqrt(np.mean(error**2)) < 0.08


def test_the_tail_never_comes_before_the_direct_sound():
    scene = plain_room(0.1, 1.0, 0.05, [[4.9, 3.8, 2.5], [1.2, 1.7, 1.2]])
    far = impulse_responses(scene)[0, 0, 0]
    arrival = int(np.linalg.norm(np.subtract(SPEAKER, [4.9, 3.8, 2.5])) / 343.9 * 48_000)
    assert np.abs(band(far, 1000, 16_000)[: arrival - 100]).max() < 0.002 * np.abs(far).max()


@pytest.mark.parametrize(
    ("temperature", "humidity", "per_kilometre"),
    [
        (10, 70, [0.41, 3.66, 32.8, 117]),
        (20, 70, [0.34, 4.98, 22.9, 76.6]),
        (15, 20, [0.65, 8.17, 88.8, 202]),
    ],
)
def test_air_follows_the_table_of_iso_9613(temperature, humidity, per_kilometre):
    frequencies = 10 ** np.array([2.1, 3.0, 3.6, 3.9])
    np.testing.assert_allclose(
        1000 * air.attenuation(frequencies, temperature, humidity), per_kilometre, rtol=0.02
    )


def test_air_absorbs_along_a_path_to_20_khz_and_beyond():
    scene = free_field([[1, 6, 6]], [[11, 6, 6]], 0.05, 96_000, solver={"air_absorption": True})
    frequencies = np.array([4e3, 8e3, 11e3, 16e3, 20e3, 30e3, 40e3])
    loss = -20 * np.log10(
        10 * np.abs(spectrum(impulse_responses(scene)[0, 0, 0], frequencies, 96_000))
    )
    np.testing.assert_allclose(loss, 10 * air.attenuation(frequencies, 20, 50), atol=0.25)
    np.testing.assert_allclose(loss[[0, 1, 3]], [0.30, 1.05, 3.65], atol=0.15)


def round_edge(edge, radius, degrees, along=0.0):
    """A point near the vertical or the top edge of the panels in `half_plane`."""
    into, across = radius * np.cos(np.radians(degrees)), radius * np.sin(np.radians(degrees))
    return (
        [6 + across, 6 - into, 6 + along] if edge == "side" else [6 + across, 6 + along, 6 - into]
    )


def half_plane(edge, source, receivers):
    end, height = ([6, 6], None) if edge == "side" else ([6, 12], 6.0)
    panel = {"start": [6, 0], "end": end, "height": height, "absorption": 0.0}
    microphones = [round_edge(edge, *receiver) for receiver in receivers]
    return free_field([round_edge(edge, *source)], microphones, 0.08, room={"occluders": [panel]})


@pytest.mark.parametrize("edge", ["side", "top"])
def test_an_occluder_follows_the_exact_half_plane(edge):
    receivers = [
        (1.5, degrees, 0.7) for degrees in (70, 119, 150, 200, 239, 240, 241, 270, 300, 350)
    ]
    scene = half_plane(edge, (2.0, 60, 0.0), receivers)
    frequencies = np.array([250.0, 700, 1000, 3000, 8000, 16_000])
    ours = spectrum(impulse_responses(scene)[0, 0], frequencies)
    exact = [
        [
            rigid_half_plane((2.0, np.pi / 3, 0.0), (r, np.radians(degrees), z), k)
            for k in 2 * np.pi * frequencies / scene.air.speed_of_sound
        ]
        for r, degrees, z in receivers
    ]
    assert np.abs(20 * np.log10(np.abs(ours / exact))).max() < 1
    assert error_db(ours, exact) < -25


@pytest.mark.parametrize("boundary", [120, 240])
def test_nothing_jumps_at_the_edge_of_the_shadow_or_of_the_reflection(boundary):
    receivers = [(1.5, boundary + step) for step in (-0.001, 0, 0.001)]
    before, on, after = impulse_responses(half_plane("side", (2.0, 60), receivers))[0, 0]
    assert error_db(before, on) < -35
    assert error_db(after, on) < -35


def test_rays_do_not_pass_an_occluder():
    wall = {"start": [2.0, 0.0], "end": [2.0, SIZE[1]]}
    assert not impulse_responses(
        plain_room(0.1, 0.5, 0.1).replace(room={"occluders": [wall]})
    ).any()


def test_a_decay_time_sets_the_absorption_or_is_refused_with_its_range():
    scene = plain_room(0.1, 1.0, 0.5)
    assert decay_time(impulse_responses(scene.replace(room={"decay_time": 0.35}))) == pytest.approx(
        0.35, rel=0.15
    )
    with pytest.raises(InputError, match=r"allow 0\.0\d+ to 8\.\d+ s"):
        scene.replace(room={"decay_time": 0.001})
