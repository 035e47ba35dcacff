"""What a render holds: the object in each scan, and the scans of each group."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import xxhash

from echonlos import __version__
from echonlos.errors import InputError, suggestion
from echonlos.meshes import catalogue
from echonlos.meshes.catalogue import ObjectClass, ObjectSpec
from echonlos.simulator.background import Background
from echonlos.simulator.dataset import Dataset
from echonlos.simulator.manifest import FILE_NAME, Origin
from echonlos.simulator.quantisation import largest_step
from echonlos.simulator.scan import EMPTY_LABEL, GROUP_SIZE, Scan
from echonlos.simulator.scene import Scene
from echonlos.simulator.shard_writer import write_shard

Objects = ObjectSpec | Sequence[ObjectSpec | None] | None
"""One object or several: a name, a mesh file, a mesh, or a function that draws a mesh."""


@dataclass(frozen=True)
class Plan:
    """Everything that the scans of a render depend on. None stands for the empty room."""

    scene: Scene
    seen: tuple[ObjectClass | None, ...]
    unseen: tuple[ObjectClass | None, ...]
    scans: int
    seed: int
    background: Background | None = None

    @property
    def groups(self) -> int:
        """How many groups, and so shards, there are."""
        return -(-self.scans // GROUP_SIZE)

    @property
    def step(self) -> float:
        """The coarsest step of storage. A recording's noise is unknown, so it is kept exactly."""
        return 0.0 if self.background else largest_step(self.scene)

    def size(self, group: int) -> int:
        """How many scans a group holds."""
        return min(GROUP_SIZE, self.scans - group * GROUP_SIZE)

    def objects(self, group: int) -> tuple[list[ObjectClass | None], bool]:
        """The object of each scan in a group, and whether they are unseen.

        Classes take turns within a group, so that its room says nothing about the class. Unseen
        classes have groups of their own, spread evenly. None of this depends on `scans`.
        """
        total = len(self.seen) + len(self.unseen)
        before, after = (count * len(self.unseen) // total for count in (group, group + 1))
        classes, turn = (self.unseen, before) if after > before else (self.seen, group - before)
        first = turn * GROUP_SIZE
        return [
            classes[(first + k) % len(classes)] for k in range(self.size(group))
        ], after > before

    def render(self, group: int) -> Iterator[Scan]:
        """The scans of one group."""
        from echonlos.simulator.scans import render_group

        objects, unseen = self.objects(group)
        background = self.background.pair(group) if self.background else None
        for scan in render_group(self.scene, objects, self.seed, group, background):
            yield replace(scan, unseen=unseen)

    def write(self, folder: Path, group: int, scans: Iterator[Scan]) -> None:
        """Write a group's scans as a shard, on whichever machine this is."""
        if (wanted := self.origin.description["version"]) != __version__:
            raise InputError(f"a worker runs echonlos-sim {__version__}, and this job {wanted}")
        if not (folder / FILE_NAME).exists():
            raise InputError(f"a worker cannot see {folder}; all machines must share that folder")
        write_shard(folder, group, self.origin, scans, self.step)

    @cached_property
    def origin(self) -> Origin:
        """The plan as a dataset records it. Equal origins give equal scans."""
        description: dict[str, Any] = {
            "version": __version__,
            "seed": self.seed,
            "n": self.scans,
            "objects": [_describe(item) for item in self.seen],
            "unseen": [_describe(item) for item in self.unseen],
        }
        if self.background:
            description["background"] = self.background.data.fingerprint
        if self.scene.noise.file:
            sound = Path(self.scene.noise.file).read_bytes()
            description["noise_file"] = xxhash.xxh3_64_hexdigest(sound)
        return Origin(self.scene, description)


def make_plan(
    objects: Objects,
    n: int | None,
    *,
    scene: Scene | str | PathLike[str] | None = None,
    seed: int = 0,
    unseen: Objects = None,
    preset: str | None = None,
    units: str | None = None,
    up: str | None = None,
    background: Dataset | str | PathLike[str] | None = None,
) -> Plan:
    """Check the arguments of `render`, and read the files that they name."""
    seen_specs, unseen_specs = _listed(objects), _listed(unseen)
    if preset is not None:
        if preset not in catalogue.PRESETS:
            raise InputError(f"unknown preset '{preset}'.{suggestion(preset, catalogue.PRESETS)}")
        chosen = catalogue.PRESETS[preset]
        seen_specs = [*chosen.training, *seen_specs]
        unseen_specs = [*chosen.unseen, *unseen_specs]
        if n is None:
            n = chosen.scans_per_class * (len(seen_specs) + len(unseen_specs))
    if not seen_specs + unseen_specs:
        raise InputError("name an object, such as mannequin, or a preset")
    if n is None:
        raise InputError("give n, the number of scans")
    if background is not None and not isinstance(background, Dataset):
        background = Dataset(background)
    if scene is None:
        scene = Scene() if background is None else background.scene
    elif not isinstance(scene, Scene):
        scene = Scene.from_file(scene)
    seen, held_out = (
        tuple(_resolve(spec, units, up) for spec in specs) for specs in (seen_specs, unseen_specs)
    )
    for name in sorted(set(map(_label, seen)) & set(map(_label, held_out))):
        raise InputError(f"'{name}' cannot be both a trained and an unseen class")
    backdrop = None if background is None else Background.of(background, scene)
    return Plan(scene, seen, held_out, int(n), int(seed), backdrop)


def _listed(objects: Objects) -> list[ObjectSpec | None]:
    if isinstance(objects, Sequence) and not isinstance(objects, str):
        return list(objects)
    return [] if objects is None else [objects]


def _resolve(spec: ObjectSpec | None, units: str | None, up: str | None) -> ObjectClass | None:
    if spec is None or (isinstance(spec, str) and spec == EMPTY_LABEL):
        return None
    item = catalogue.resolve(spec, units, up)
    if item.name == EMPTY_LABEL:
        raise InputError(f"'{EMPTY_LABEL}' is the label of the empty room; rename {spec}")
    return item


def _label(item: ObjectClass | None) -> str:
    return EMPTY_LABEL if item is None else item.name


def _describe(item: ObjectClass | None) -> dict[str, Any]:
    if item is None:
        return {"name": EMPTY_LABEL}
    return {"name": item.name, "absorption": item.absorption, "fingerprint": item.fingerprint}
