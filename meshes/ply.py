"""The PLY format, text or binary, with polygons of any size."""

import re
import struct
from dataclasses import dataclass, field

import numpy as np

from echonlos.errors import InputError
from echonlos.meshes.parts import Part
from echonlos.meshes.polygons import by_corner_count, check_face_count, to_triangles

_NAMES = "char int8 uchar uint8 short int16 ushort uint16 int int32 uint uint32 float float32"
_CODES = dict(zip([*_NAMES.split(), "double", "float64"], "bbBBhhHHiiIIffdd", strict=True))
_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}


@dataclass
class _Element:
    name: str
    count: int
    properties: dict[str, list[str]] = field(default_factory=dict)
    """The type of each; for a list, the types of its length and of its items."""


def read_ply(content: bytes) -> Part:
    """The vertices and triangles of a file."""
    try:
        header, body = re.split(rb"end_header[ \t]*\r?\n", content, maxsplit=1)
        is_text, elements = _read_header(header.decode(errors="replace"))
        if is_text:
            body = np.fromstring(body.replace(b",", b"."), sep=" ").tobytes()
        columns, offset = {}, 0
        for element in elements:
            columns[element.name], offset = _read_element(body, offset, element)
        vertices = np.column_stack([np.ravel(columns["vertex"][axis]) for axis in "xyz"])
    except InputError:
        raise
    except (ValueError, LookupError, OverflowError, struct.error) as error:
        raise InputError("this PLY file is damaged or cut short; export it again") from error
    face = columns.get("face", {})
    polygons = face.get("vertex_indices", face.get("vertex_index", []))
    groups = [polygons] if isinstance(polygons, np.ndarray) else by_corner_count(polygons)
    return vertices.astype(float), to_triangles(vertices.astype(float), groups)


def _read_header(header: str) -> tuple[bool, list[_Element]]:
    """Numbers in a text file are all given the type of doubles, as they are converted to those."""
    layout = ""
    elements: list[_Element] = []
    for line in header.splitlines():
        match line.split():
            case ["format", layout, *_]:
                pass
            case ["element", name, count]:
                elements.append(_Element(name, int(count)))
                check_face_count(int(count) if name == "face" else 0)
            case ["property", "list", *types, name] | ["property", *types, name]:
                codes = ["d" if layout == "ascii" else _CODES[kind] for kind in types]
                elements[-1].properties[name] = [_ORDERS[layout] + code for code in codes]
    return layout == "ascii", [element for element in elements if element.count > 0]


def _read_element(body: bytes, offset: int, element: _Element) -> tuple[dict, int]:
    """The element's values by property, and the offset of the next element."""
    first, end = _read_row(body, offset, element)
    if end == offset:
        raise ValueError("an element has no properties")
    fields: list[tuple] = []
    for name, types in element.properties.items():
        fields += [(f"{name} length", kind) for kind in types[:-1]]
        fields.append((name, types[-1], (len(first[name]),)))

    # Usually every row is like the first, and all can be read at once.
    end = offset + (end - offset) * element.count
    if end <= len(body):
        table = np.frombuffer(body, np.dtype(fields), element.count, offset)
        lists = (name for name, types in element.properties.items() if len(types) > 1)
        if all(np.all(table[f"{name} length"] == len(first[name])) for name in lists):
            return {name: table[name] for name in first}, end
    rows = []
    for _ in range(element.count):
        row, offset = _read_row(body, offset, element)
        rows.append(row)
    return {name: [row[name] for row in rows] for name in first}, offset


def _read_row(body: bytes, offset: int, element: _Element) -> tuple[dict[str, tuple], int]:
    row = {}
    for name, types in element.properties.items():
        length = 1
        if len(types) > 1:
            length = int(struct.unpack_from(types[0], body, offset)[0])
            offset += struct.calcsize(types[0])
        order, code = types[-1][0], types[-1][1]
        row[name] = struct.unpack_from(f"{order}{length}{code}", body, offset)
        offset += length * struct.calcsize(types[-1])
    return row, offset
