"""Classes of object: the built-in ones by name, and users' own."""

import hashlib
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from os import PathLike
from pathlib import Path
from string import ascii_uppercase

import numpy as np
from trimesh import Trimesh

from echonlos.errors import InputError, suggestion
from echonlos.meshes import props
from echonlos.meshes.custom import standardise
from echonlos.meshes.cutouts import random_cutout
from echonlos.meshes.files import read_mesh, triangles_of
from echonlos.meshes.letters import letter
from echonlos.meshes.mannequin import mannequin
from echonlos.meshes.parts import Part, join
from echonlos.meshes.solids import random_solid

Draw = Callable[[np.random.Generator], Trimesh]
_WOOD, _HARD = "wood_16mm", 0.03


@dataclass(frozen=True)
class ObjectClass:
    """A kind of object that scans can hold."""

    name: str
    draw: Draw
    """Gives a mesh that is ready to render: in metres, over the origin, z up, facing -y."""
    absorption: float | tuple[float, ...] | str = _HARD
    """Energy: a number, one for each octave from 125 Hz, or a material's name."""
    built_in: bool = False
    """Whether the scene varies its size."""
    fingerprint: str = ""
    """Changes when the geometry does."""


@dataclass(frozen=True)
class Preset:
    """A ready-made choice of classes."""

    training: tuple[str, ...]
    unseen: tuple[str, ...]
    scans_per_class: int


@dataclass(frozen=True)
class Entry:
    """A built-in class, before anything is built."""

    description: str
    draw: Draw
    absorption: float | str = _HARD


ObjectSpec = str | PathLike[str] | Trimesh | Draw | ObjectClass


def _rigid(build: Callable[[], Part]) -> Draw:
    return partial(_draw_rigid, build)


def _draw_rigid(build: Callable[[], Part], _: np.random.Generator) -> Trimesh:
    return join([build()])


BUILT_IN = {
    **{
        f"letter-{name}": Entry("wooden capital letter", _rigid(partial(letter, name)), _WOOD)
        for name in ascii_uppercase
    },
    **{
        f"sign-{shape}": Entry("metal sign on a pole", _rigid(partial(props.sign, shape)))
        for shape in props.SIGN_CORNERS
    },
    "extinguisher": Entry("iron fire extinguisher", _rigid(props.extinguisher), 0.01),
    "mannequin": Entry("plastic figure; new pose and build in each scan", mannequin),
    "mannequin-backpack": Entry(
        "the same with a backpack", partial(mannequin, carrying="backpack")
    ),
    "mannequin-basket": Entry("the same with a basket", partial(mannequin, carrying="basket")),
    "random-cutout": Entry("wooden board; new outline in each scan", random_cutout, _WOOD),
    "random-solid": Entry(
        "limbs, blobs, boxes or a board on a pole; new in each scan", random_solid
    ),
}

PRESETS = {
    "paper": Preset(
        training=(
            *(f"letter-{name}" for name in "ALNST"),
            *(f"sign-{shape}" for shape in ("square", "hexagon", "round")),
            "extinguisher",
            "mannequin",
            "mannequin-backpack",
        ),
        unseen=("letter-E", "letter-K", "letter-O", "sign-triangle", "mannequin-basket"),
        scans_per_class=336,
    )
}


def resolve(spec: ObjectSpec, units: str | None = None, up: str | None = None) -> ObjectClass:
    """The class for a built-in name, a mesh file, a mesh, or a function that draws a mesh.

    `units` (m by default) and `up` (z by default) describe a user's geometry, which is then
    repaired and stood on the floor.
    """
    if isinstance(spec, ObjectClass):
        return spec
    if isinstance(spec, str) and spec in BUILT_IN:
        return _built_in(spec)
    draw: Draw
    if isinstance(spec, str | PathLike):
        path = Path(spec)
        if not (path.suffix or path.is_file()):
            raise InputError(
                f"unknown object '{spec}'.{suggestion(str(spec), BUILT_IN)} "
                "`echonlos-sim objects` lists them."
            )
        with _naming(str(path)):
            name, draw = path.stem, partial(_copy, standardise(read_mesh(path), units, up))
        if up is None and path.suffix.lower() == ".glb":
            logging.getLogger(__name__).warning(
                "%s is read with z up. Most GLB files need --up y.", path.name
            )
    elif callable(spec):
        name = getattr(getattr(spec, "func", spec), "__name__", "function").strip("<>")
        draw = partial(_draw_own, name, spec, units, up)
    else:
        name = "mesh"
        with _naming(name):
            draw = partial(_copy, standardise(triangles_of(spec), units, up))
    return ObjectClass(name, draw, fingerprint=_fingerprint(draw))


@contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from error


def _draw_own(
    name: str, draw: Draw, units: str | None, up: str | None, rng: np.random.Generator
) -> Trimesh:
    with _naming(f"what {name} drew"):
        return join([standardise(triangles_of(draw(rng)), units, up)])


def _copy(part: Part, _: np.random.Generator) -> Trimesh:
    return join([part])


@cache
def _built_in(name: str) -> ObjectClass:
    entry = BUILT_IN[name]
    return ObjectClass(name, entry.draw, entry.absorption, True, _fingerprint(entry.draw))


def _fingerprint(draw: Draw) -> str:
    """A digest of a few draws, to a micrometre."""
    digest = hashlib.sha256()
    for seed in range(3):
        mesh = draw(np.random.default_rng(seed))
        digest.update(np.round(mesh.vertices * 1e6).astype(np.int64).tobytes())
        digest.update(mesh.faces.tobytes())
    return digest.hexdigest()[:16]
