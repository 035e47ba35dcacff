"""The built-in objects, their poses and their labels."""

import numpy as np
import pytest
import soundfile
import trimesh
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from echonlos import InputError, Scene, render
from echonlos.meshes.catalogue import BUILT_IN, PRESETS, resolve
from echonlos.meshes.refine import refine
from echonlos.simulator import rig
from echonlos.simulator.camera import camera_of, depth_label, room_depth
from echonlos.simulator.scans import pose_object

SCENE = Scene()


@pytest.mark.parametrize("name", BUILT_IN)
def test_every_object_is_closed_faces_outward_and_has_a_fit_size(name):
    mesh = resolve(name).draw(np.random.default_rng(1))
    assert mesh.is_watertight and mesh.is_winding_consistent and mesh.volume > 0
    assert 0.4 < mesh.extents.max() < 2.3 and mesh.bounds[0, 2] > -1e-9
    assert mesh.edges_unique_length.max() < 0.075


def test_a_mannequin_has_a_new_pose_in_each_draw():
    first, again, other = (resolve("mannequin").draw(np.random.default_rng(s)) for s in (0, 0, 1))
    assert np.array_equal(first.vertices, again.vertices)
    assert 1.5 < other.extents[2] < 2.1 and not np.allclose(first.bounds, other.bounds, atol=0.01)


def test_the_paper_preset_trains_on_l_n_and_s_and_not_on_o():
    preset = PRESETS["paper"]
    assert {"letter-L", "letter-N", "letter-S"} < set(preset.training)
    assert "letter-O" in preset.unseen and (len(preset.training), len(preset.unseen)) == (11, 5)


def crosses_occluder(starts, ends, low, high):
    """Whether lines cross y = 2 between x = low and x = high, (starts, ends)."""
    starts = starts[:, None]
    x = starts[..., 0] + (ends - starts)[..., 0] * (2 - starts[..., 1]) / (ends - starts)[..., 1]
    return (low <= x) & (x <= high)


@given(
    st.sampled_from(["mannequin", "letter-W", "sign-round", "random-solid"]), st.integers(0, 999)
)
def test_a_default_pose_is_hidden_but_in_view_by_the_wall(name, index):
    points = np.asarray(pose_object(SCENE, resolve(name), 5, index)[0].vertices)[::7]
    ends = np.vstack([side(SCENE.rig).positions[:, 0] for side in (rig.speakers, rig.microphones)])
    assert crosses_occluder(ends, points, 1.2, 4).all()
    mirrored = np.array([[-1.3, 1.2, 0.95]])
    assert not crosses_occluder(mirrored, points, 1.2, 4).any()
    assert not crosses_occluder(mirrored, points, -4, -1.2).any()
    assert (points > [0.05, 2.05, -1e-9]).all() and (points < SCENE.room.size).all()


def test_a_scene_can_fix_a_pose_and_lay_an_object_flat():
    place = {"position": [3, 5], "heading": 0, "heading_spread": 0, "tilt": 0, "size_spread": 0}
    mesh, _ = pose_object(SCENE.replace(objects=place | {"lying": True}), resolve("letter-L"), 0, 0)
    np.testing.assert_allclose(mesh.bounds.mean(axis=0), [3, 5, 0.009], atol=1e-3)
    assert mesh.extents[1] == pytest.approx(0.8, abs=1e-3)


def test_an_object_with_no_place_is_refused_with_the_reasons():
    with pytest.raises(InputError, match=r"no place for mannequin.*walls and ceiling"):
        pose_object(SCENE.replace(objects={"scale": 3}), resolve("mannequin"), 0, 0)


def test_the_label_of_a_ball_is_what_geometry_gives():
    view, centre = camera_of(SCENE), np.array([2.2, 4.4, 1.5])
    depth, mask = depth_label(SCENE, trimesh.creation.icosphere(5, 0.5).apply_translation(centre))
    rays, offset = view.rays(), centre - view.position
    squares, along = np.sum(rays**2, axis=-1), rays @ offset
    inside = along**2 - squares * (offset @ offset - 0.25)
    assert np.sum(mask != (inside > 0)) <= 2 and mask.sum() > 400
    core = inside > 0.02
    np.testing.assert_allclose(
        depth[core], ((along - np.sqrt(abs(inside))) / squares)[core], atol=2e-3
    )
    rows, columns = np.nonzero(mask)
    assert rows.mean() < 60 and columns.mean() < 60  # Above the axis, and to its left.
    assert np.array_equal(depth[~mask], room_depth(SCENE)[~mask])
    assert view.points(depth)[-1, 64, 2] == pytest.approx(0, abs=1e-5)  # The floor.


@given(st.tuples(*[st.floats(0.01, 1.0)] * 3), st.floats(0.04, 0.5))
def test_refining_keeps_the_surface_and_bounds_the_edges(sides, edge):
    box = trimesh.creation.box(sides)
    fine = trimesh.Trimesh(*refine(box.vertices, box.faces, edge), process=False)
    assert fine.is_watertight and fine.edges_unique_length.max() <= edge * 1.001
    assert (fine.area, fine.volume) == pytest.approx((box.area, box.volume))


def test_objects_lists_and_draws_and_suggests(cli, tmp_path):
    assert all(name in cli("objects").output for name in BUILT_IN)
    assert cli("objects", "letter-A", "--picture", tmp_path / "a.png").exit_code == 0
    assert np.ptp(Image.open(tmp_path / "a.png")) > 100
    assert "Did you mean 'mannequin'?" in cli("objects", "manikin").output


def test_show_draws_a_scan_and_writes_its_sound_once(cli, tiny_scene, tmp_path):
    data = render("letter-L", 2, tmp_path / "data", scene=tiny_scene)
    options = "--index", 1, "--stop", 0, "--out", tmp_path / "a.png", "--wav", tmp_path / "a.wav"
    assert cli("show", data.path, *options).exit_code == 0
    assert Image.open(tmp_path / "a.png").size == (1300, 700)
    sound = data[1].echoes[0, 1]
    np.testing.assert_allclose(soundfile.read(tmp_path / "a.wav")[0], sound / abs(sound).max())
    assert "already exists" in cli("show", data.path, *options).output
    assert "has 0 to 1" in cli("show", data.path, "--index", 2).output
