"""Reading the triangles of a mesh file, and nothing else: no materials and no textures.

trimesh reads only GLB here. Its other readers fan out concave polygons, which changes their
shape, and accept files that are cut short.
"""

import io
import re
from pathlib import Path

import numpy as np
import trimesh

from echonlos.errors import InputError
from echonlos.meshes.parts import Part
from echonlos.meshes.ply import read_ply
from echonlos.meshes.polygons import by_corner_count, check_face_count, to_triangles

MAX_BYTES = 300_000_000
_STL_FACE = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("colour", "<u2")])
_STL_HEADER = 84


def read_mesh(path: Path) -> Part:
    """All the parts of a file, each moved to its place, in the file's own units and axes."""
    readers = {".obj": _read_obj, ".stl": _read_stl, ".ply": read_ply, ".glb": _read_glb}
    if not path.is_file():
        raise InputError("this is a folder, not a mesh file" if path.is_dir() else "no such file")
    if path.suffix.lower() not in readers:
        raise InputError("not a known kind of mesh file; export it as OBJ, STL, PLY or GLB")
    if (size := path.stat().st_size) > MAX_BYTES:
        raise InputError(f"{size / 1e6:,.0f} MB is over the limit of {MAX_BYTES / 1e6:.0f} MB")
    return readers[path.suffix.lower()](path.read_bytes())


def triangles_of(scene: object) -> Part:
    """A trimesh mesh, or the meshes of a trimesh scene as one, without its lines and points."""
    if isinstance(scene, trimesh.Trimesh):
        check_face_count(len(scene.faces))
        return scene.vertices, scene.faces
    if not isinstance(scene, trimesh.Scene):
        raise InputError(f"expected a trimesh.Trimesh, not {type(scene).__name__}")
    placed = [scene.graph[node] for node in scene.graph.nodes_geometry]
    pairs = [(pose, scene.geometry[name]) for pose, name in placed]
    meshes = [(pose, mesh) for pose, mesh in pairs if isinstance(mesh, trimesh.Trimesh)]
    check_face_count(sum(len(mesh.faces) for _, mesh in meshes))
    vertices, faces, count = [np.empty((0, 3))], [np.empty((0, 3), np.int64)], 0
    for pose, mesh in meshes:
        vertices.append(mesh.vertices @ pose[:3, :3].T + pose[:3, 3])
        faces.append(mesh.faces.reshape(-1, 3) + count)
        count += len(mesh.vertices)
    return np.vstack(vertices), np.vstack(faces)


def _read_glb(content: bytes) -> Part:
    if b"KHR_draco_mesh_compression" in content or b"_meshopt_compression" in content:
        raise InputError("its geometry is compressed (Draco or meshopt); export it without that")
    try:
        scene = trimesh.load_scene(io.BytesIO(content), "glb", process=False, skip_materials=True)
    except Exception as error:  # trimesh's parser lets any kind of error through.
        raise InputError("this GLB file is damaged or cut short; export it again") from error
    return triangles_of(scene)


def _read_obj(content: bytes) -> Part:
    check_face_count(content.count(b"\nf "))
    lines = content.decode("utf-8-sig", errors="replace").splitlines()
    points: list[tuple[float, float, float]] = []
    polygons, carried = [], ""
    for number, text in enumerate(lines, 1):
        line = carried + text.partition("#")[0]
        carried = f"{line[:-1]} " if line.endswith("\\") and line.startswith(("v ", "f ")) else ""
        if carried or not line.strip():
            continue
        kind, *fields = line.split()
        try:
            if kind == "v":
                x, y, z = (float(field.replace(",", ".")) for field in fields[:3])
                points.append((x, y, z))
            elif kind == "f":
                corners = [float(field.partition("/")[0]) for field in fields]
                polygons.append([n - 1 if n >= 0 else len(points) + n for n in corners])
                if len(corners) < 3:
                    raise ValueError
        except ValueError:
            raise InputError(
                f"line {number} is not a valid vertex or face: {line[:60]!r}"
            ) from None
    vertices = np.array(points).reshape(-1, 3)
    return vertices, to_triangles(vertices, by_corner_count(polygons))


def _read_stl(content: bytes) -> Part:
    # A binary file may begin with "solid" too, but text never claims a count that fits its size.
    count = int.from_bytes(content[_STL_HEADER - 4 : _STL_HEADER], "little")
    if len(content) >= _STL_HEADER + count * _STL_FACE.itemsize:
        check_face_count(count)
        corners = np.frombuffer(content, _STL_FACE, count, _STL_HEADER)["corners"].astype(float)
    else:
        text = content.lower().replace(b",", b".")
        try:
            if b"endsolid" not in text[text.rfind(b"endfacet") + 1 :]:
                raise ValueError
            numbers = b" ".join(re.findall(rb"[\r\n]\s*vertex\s([^\r\n]*)", text))
            corners = np.fromstring(numbers, sep=" ").reshape(text.count(b"endloop"), 3, 3)
        except ValueError:
            raise InputError("this STL file is damaged or cut short; export it again") from None
    return corners.reshape(-1, 3), np.arange(3 * len(corners)).reshape(-1, 3)
