import numpy as np
import pytest
import trimesh
from acoustic_answers import (
    agreement,
    error_db,
    free_field,
    kirchhoff_by_quadrature,
    plate,
    rigid_sphere,
    spectrum,
)
from hypothesis import given, settings
from hypothesis import strategies as st

from echonlos import Scene, impulse_responses
from echonlos.errors import InputError
from echonlos.simulator import rig

SPEAKER, MICROPHONE = np.array([2.0, 6.0, 6.0]), np.array([2.0, 6.1, 6.0])
SCENE = free_field([SPEAKER], [MICROPHONE])
BAND = np.arange(3000, 18_001, 125.0)
WAVENUMBERS = 2 * np.pi * BAND / SCENE.air.speed_of_sound


def echo(scene, mesh):
    return impulse_responses(scene, mesh) - impulse_responses(scene)


def sphere(centre, radius=0.15, subdivisions=4):
    return trimesh.creation.icosphere(subdivisions, radius).apply_translation(centre)


@pytest.mark.parametrize("microphone", [MICROPHONE, np.array([3.0, 7.4, 6.5])])
def test_rigid_sphere_matches_the_modal_series(microphone):
    centre = np.array([5.0, 6.2, 5.9])
    ours = spectrum(echo(free_field([SPEAKER], [microphone]), sphere(centre))[0, 0, 0], BAND)
    exact = rigid_sphere(0.15, SPEAKER - centre, microphone - centre, WAVENUMBERS)
    correlation, level = agreement(ours, exact)
    assert correlation >= 0.98
    assert abs(level) <= 1


@pytest.mark.parametrize("degrees", [0, 1, 10, 25, 45])
@pytest.mark.parametrize("side", [0.02, 0.1, 0.4, 1.0])
def test_two_triangle_plate_matches_quadrature(side, degrees):
    square = plate([5.0, 6.05, 6.0], side, degrees)
    ours = spectrum(echo(SCENE, square)[0, 0, 0], BAND)
    correlation, level = agreement(
        ours, kirchhoff_by_quadrature(square, SPEAKER, MICROPHONE, WAVENUMBERS)
    )
    assert correlation >= 0.98
    assert abs(level) <= 1


@settings(max_examples=20)
@given(st.sampled_from([0.03, 0.1, 0.3]), st.integers(0, 5), st.sampled_from([0, 0.01, 0.3]))
def test_faces_whose_delays_coincide_keep_their_echo_and_add_no_noise(side, subdivisions, degrees):
    square = fine = plate([5.0, 6.05, 6.0], side, degrees)
    for _ in range(subdivisions):
        fine = fine.subdivide()
    band = np.arange(1000, 18_001, 125.0)
    exact = kirchhoff_by_quadrature(
        square, SPEAKER, MICROPHONE, 2 * np.pi * band / SCENE.air.speed_of_sound
    )
    assert error_db(spectrum(echo(SCENE, fine)[0, 0, 0], band), exact) < -30


def test_plate_over_a_floor_echoes_by_all_four_pairs_of_legs():
    walls = dict.fromkeys(["west", "east", "south", "north", "ceiling"], 1.0)
    speaker, microphone, flip = np.array([2, 6, 0.7]), np.array([2, 6.2, 0.4]), np.array([1, 1, -1])
    scene = free_field([speaker], [microphone], room={"absorption": walls | {"floor": 0.36}})
    square = plate([4.5, 6.3, 0.35], 0.4, 8)
    exact = sum(
        0.8 ** (i + j)
        * kirchhoff_by_quadrature(square, speaker * flip**i, microphone * flip**j, WAVENUMBERS)
        for i, j in np.ndindex(2, 2)
    )
    assert error_db(spectrum(echo(scene, square)[0, 0, 0], BAND), exact) < -20


def test_every_pair_of_the_default_rig_hears_a_plate_by_the_relay_wall():
    walls = dict.fromkeys(["east", "south", "north", "floor", "ceiling"], 1.0) | {"west": 0.0}
    scene = Scene().replace(
        room={"absorption": walls, "scattering": 0.0},
        rig={"speaker_model": "ideal", "microphone_model": "ideal"},
        signal={"recording": 0.04},
        solver={"air_absorption": False, "diffraction": False, "occluder_reflection": False},
    )
    square, mirror = plate([2.6, 4.0, 1.0], 0.5, -15), np.array([-1, 1, 1])
    ours = echo(scene, square)
    for stop, speaker, microphone in (0, 0, 7), (3, 4, 4), (7, 6, 1):
        ends = (
            rig.speakers(scene.rig).positions[stop, speaker],
            rig.microphones(scene.rig).positions[stop, microphone],
        )
        exact = kirchhoff_by_quadrature(square, ends[0] * mirror, ends[1] * mirror, WAVENUMBERS)
        assert error_db(spectrum(ours[stop, speaker, microphone], BAND), exact) < -20


@settings(max_examples=15)
@given(st.floats(-1e-3, 1e-3), st.integers(0, 3))
def test_level_is_continuous_under_small_moves_and_remeshing(shift, subdivisions):
    """The mirror point starts on the edge that the two triangles share."""
    moved = plate([5.0, 6.05 + shift, 6.0], 0.3)
    for _ in range(subdivisions):
        moved = moved.subdivide()
    first = spectrum(echo(SCENE, plate([5.0, 6.05, 6.0], 0.3)), BAND)
    assert error_db(spectrum(echo(SCENE, moved), BAND), first) < -30


def test_a_plate_hides_what_is_behind_it():
    screen, ball = plate([4.0, 6.05, 6.0], 0.8), sphere([5.0, 6.05, 6.0], subdivisions=3)
    alone, both = echo(SCENE, screen), trimesh.util.concatenate(screen, ball)
    assert error_db(echo(SCENE, both), alone) < -40
    unshaded = SCENE.replace(solver={"self_shadowing": False})
    assert -35 < error_db(echo(unshaded, both), alone) < -15


@pytest.mark.parametrize("absorption", [0.0, 1.0])
def test_an_object_casts_the_shadow_that_fresnel_integrals_give(absorption):
    from scipy.special import fresnel

    scene = free_field([[2, 6, 6]], [[8, 6, 6]], objects={"absorption": absorption})
    square = plate([5.0, 6.0, 6.0], 0.6)
    ratio = spectrum(impulse_responses(scene, square), BAND) / spectrum(
        impulse_responses(scene), BAND
    )
    sine, cosine = fresnel(0.3 * np.sqrt(WAVENUMBERS / np.pi * (2 / 3)))
    assert error_db(ratio.ravel(), 1 - 2j * (cosine - 1j * sine) ** 2) < -15
    unshaded = scene.replace(solver={"cast_shadow": False})
    assert not echo(unshaded, square).any()


def test_the_material_scales_the_echo():
    square = plate([5.0, 6.05, 6.0], 0.3)
    soft = echo(SCENE.replace(objects={"absorption": 0.75}), square)
    assert error_db(soft, 0.5 * echo(SCENE, square)) < -50


def test_an_echo_after_the_recording_or_a_rig_walled_in_gives_nothing():
    ball = sphere([9.0, 6.0, 6.0], subdivisions=1)
    assert not echo(SCENE.replace(signal={"recording": 0.01}), ball).any()
    walled = SCENE.replace(room={"occluders": [{"start": [4, 0], "end": [4, 12]}]})
    assert not echo(walled, ball).any()


def test_a_mesh_outside_the_room_is_refused():
    with pytest.raises(InputError, match="outside the room"):
        impulse_responses(SCENE, sphere([5000.0, 6000.0, 6000.0], 150, 1))
