"""Users' meshes, as they come."""

import numpy as np
import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st

from echonlos import InputError, impulse_responses, iter_scans
from echonlos.meshes import polygons
from echonlos.meshes.catalogue import resolve
from echonlos.meshes.files import read_mesh


def chair():
    seat = trimesh.creation.box([0.4, 0.44, 0.06]).apply_translation([0, 0, 0.45])
    back = trimesh.creation.box([0.36, 0.04, 0.52]).apply_translation([0, 0.17, 0.72])
    return seat + back + trimesh.creation.cylinder(0.05, 0.44, 12).apply_translation([0, 0, 0.22])


@pytest.fixture(scope="module")
def echo_of(tiny_scene):
    scene = tiny_scene.replace(noise={"enabled": False}, drift={"enabled": False})

    def echo(item, **options):
        scan = next(iter_scans(item, 1, scene=scene, **options))
        return scan.echoes - scan.empty

    return echo


def same(first, second, share=0.01):
    return np.linalg.norm(first - second) < share * np.linalg.norm(second)


@pytest.mark.parametrize("name", ["a.obj", "A CHAIR.STL", "fauteuil é.ply", "a.GLB"])
def test_every_format_unit_and_axis_gives_the_same_scan(name, tmp_path, echo_of):
    mesh = chair()
    mesh.vertices = mesh.vertices[:, [0, 2, 1]] * [100, 100, -100] + 7
    mesh.export(str(tmp_path / name), name[-3:].lower())
    assert same(echo_of(tmp_path / name, units="cm", up="y"), echo_of(chair()))


@given(st.integers(0, 2**32))
def test_flipped_repeated_and_empty_faces_change_nothing(seed):
    rng, mesh = np.random.default_rng(seed), chair()
    faces = np.where(rng.random((len(mesh.faces), 1)) < 0.5, mesh.faces, mesh.faces[:, ::-1])
    faces = rng.permutation(np.vstack([faces, faces[:9, ::-1], faces[:5, [0, 0, 1]]]))
    soup = trimesh.Trimesh(**trimesh.triangles.to_kwargs(mesh.vertices[faces]), process=False)
    assert resolve(soup).fingerprint == resolve(mesh).fingerprint


def test_the_parts_of_a_glb_file_keep_their_places(tmp_path):
    scene = trimesh.Scene()
    for shift in [0, 0, 0], [0.7, 0, 0.2]:
        pose = trimesh.transformations.translation_matrix(shift)
        scene.add_geometry(trimesh.creation.box([0.2] * 3), transform=pose)
    scene.export(tmp_path / "two.glb")
    extents = np.ptp(read_mesh(tmp_path / "two.glb")[0], axis=0)
    np.testing.assert_allclose(extents, [0.9, 0.2, 0.4], atol=1e-6)


CORNERS = ["0 0 0", "1 0 0", "1 0 .25", ".25 0 .25", ".25 0 1", "0 0 1"]
L_SHAPES = {
    "l.obj": "\ufeffmtllib gone.mtl\r\n"
    + "".join(f"v {corner.replace('.', '0,')}\r\n" for corner in CORNERS)
    + "f 3/1/1 4//1 5 \\\r\n -1 1 2 # concave\r\n",
    "l.ply": "ply\r\nformat ascii 1.0\r\nelement vertex 6\r\n"
    + "".join(f"property float {axis}\r\n" for axis in "xyz")
    + "element face 1\r\nproperty list uchar int vertex_indices\r\nend_header\r\n"
    + "\r\n".join([*CORNERS, "6 2 3 4 5 0 1\r\n"]),
}


@pytest.mark.parametrize("name", L_SHAPES)
def test_a_concave_polygon_saved_on_windows_keeps_its_shape(name, tmp_path):
    (tmp_path / name).write_bytes(L_SHAPES[name].encode())
    assert trimesh.Trimesh(*read_mesh(tmp_path / name)).area == pytest.approx(0.4375)


def test_a_sheet_echoes_from_both_sides_and_a_buried_part_not_at_all(tiny_scene):
    scene = tiny_scene.replace(solver={"late_field": False})

    def echo(mesh):
        return impulse_responses(scene, mesh) - impulse_responses(scene)

    corners = [[2.0, 4.2, 0.5], [2.4, 3.7, 0.5], [2.2, 3.95, 1.3]]
    front, back = (echo(trimesh.Trimesh(corners, [face])) for face in ([0, 1, 2], [2, 1, 0]))
    assert front.any() and np.array_equal(front, back)
    shell, core = (
        trimesh.creation.icosphere(3, radius).apply_translation([2.2, 4, 1])
        for radius in (0.3, 0.2)
    )
    scene = tiny_scene.replace(rig={"stops": 1, "speaker_count": 1, "microphone_count": 1})
    assert same(echo(shell + core), echo(shell))


def test_a_very_fine_mesh_is_thinned_to_the_same_surface():
    ball = resolve(trimesh.creation.icosphere(6, 0.1)).draw(np.random.default_rng(0))
    radii = np.linalg.norm(ball.triangles_center - [0, 0, 0.1], axis=1)
    assert len(ball.faces) < 20_000 and np.abs(radii - 0.1).max() < 4e-4


@pytest.mark.parametrize("kind", ["stl", "ply", "glb"])
def test_a_file_that_is_cut_short_is_named(kind, tmp_path):
    (tmp_path / f"a.{kind}").write_bytes(chair().export(file_type=kind)[:-37])
    with pytest.raises(InputError, match=rf"a\.{kind}: .*cut short"):
        resolve(tmp_path / f"a.{kind}")


@pytest.mark.parametrize(
    ("name", "content", "options", "cause"),
    [
        (
            "a.obj",
            "v 0 0 0\nv 900 0 0\nv 0 0 1700\nf 1 2 3",
            {},
            "900 x 0 x 1.7e.03 m.*--units: mm",
        ),
        ("a.obj", "v 0 0 0\nv 1 0 0\nv 0 0 1\nf 1 2 3", {"units": "cms"}, "Did you mean 'cm'"),
        ("a.obj", "v 0 0 0\nv 1 0 0\nv 0 0 nan\nf 1 2 3", {}, "not finite"),
        ("a.obj", "v 0 0 0\nv 1 0 0\nf 1 2 3", {}, "names a vertex"),
        ("a.obj", "v 0 0 0\nv 1 0\n", {}, "line 2"),
        ("a.obj", "v 0 0 0\nv 1 0 0\n", {}, "no faces"),
        ("a.fbx", "", {}, "OBJ, STL, PLY or GLB"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(tmp_path, name, content, options, cause):
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=cause):
        resolve(tmp_path / name, **options)


def test_the_limit_on_faces_holds_for_files_and_for_meshes(tmp_path, tiny_scene, monkeypatch):
    chair().export(tmp_path / "a.stl")
    monkeypatch.setattr(polygons, "MAX_FACES", 50)
    for use in lambda: resolve(tmp_path / "a.stl"), lambda: impulse_responses(tiny_scene, chair()):
        with pytest.raises(InputError, match="over 50 faces"):
            use()
    with pytest.raises(InputError, match="expected a trimesh"):
        impulse_responses(tiny_scene, "mannequin")
