"""Folders of features and labels: all that training reads, at a fraction of the audio's size."""

import io
from collections.abc import Iterable, Sequence
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING
from zipfile import BadZipFile

import numpy as np

from echonlos.errors import InputError
from echonlos.model import files
from echonlos.model.inventory import ROW, describe, has_mask
from echonlos.simulator import folders
from echonlos.simulator.scan import Scan
from echonlos.simulator.scene_file import scene_from_dict
from echonlos.simulator.shard import checksum

if TYPE_CHECKING:
    from echonlos.model.design import Design

CARD = "features.json"
_PROBE = "probe.npz"
_RECORDS = "records.bin"
_HEAD = np.dtype([("checksum", "<u8"), ("row", ROW), ("labelled", "?")])


class FeatureStore:
    """One fixed-size record for each scan, and the first scan's audio.

    That scan's features are made again before any are served, so a change to the code or the
    scene that alters them cannot pass unnoticed.
    """

    def __init__(self, path: str | PathLike[str]) -> None:
        self.path = Path(path)
        card = files.read_card(self.path / CARD)
        with files.damage_explained(self.path, BadZipFile), np.load(self.path / _PROBE) as probe:
            self.key, self.seed = card["key"], card["seed"]
            self.scene = scene_from_dict(card["scene"])
            self.layout: np.dtype = probe["record"].dtype
        self._names = self.layout["arrays"].names or ()
        self._count = (self.path / _RECORDS).stat().st_size // self.layout.itemsize

    def __len__(self) -> int:
        return self._count

    @cached_property
    def heads(self) -> np.ndarray:
        """For each scan: its `checksum`, its inventory `row`, and whether it is `labelled`."""
        return self._read(range(len(self)), _HEAD)

    def is_current(self, design: "Design") -> bool:
        """Whether `design` makes these very features."""
        if self.key != design.feature_key:
            return False
        with files.damage_explained(self.path, BadZipFile), np.load(self.path / _PROBE) as probe:
            kept, audio = probe["record"], (probe["echoes"], probe.get("empty"))
            depth, index, pose = probe["depth"], int(probe["index"]), probe.get("pose")
        row = kept["head"]["row"]
        scan = Scan(
            *audio,
            depth=depth,
            mask=kept["arrays"]["mask"],
            label=str(row["label"]),
            index=index,
            group=int(row["group"]),
            pose=pose,
            recorded=bool(row["recorded"]),
            relative_depth=bool(row["relative"]),
        )
        made = record_of(design, scan, self.seed)
        return made.dtype == kept.dtype and all(
            _agree(made["arrays"][name], kept["arrays"][name]) for name in self._names
        )

    def read(self, indices: Sequence[int] | np.ndarray) -> dict[str, np.ndarray]:
        """The features and labels of some scans, stacked, as `Batch` describes them."""
        records = self._read(indices, self.layout)
        for index, record in zip(indices, records[:, None], strict=True):
            if _checksum(record) != record["head"]["checksum"]:
                raise InputError(f"scan {index} in {self.path} is damaged; delete that folder")
        arrays = {name: records["arrays"][name].copy() for name in self._names}
        grey = arrays["depth"] * records["head"]["row"]["relative"][:, None, None]
        return arrays | {"depth": arrays["depth"] - grey, "grey": grey}

    def label_images(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        """The depth map and mask of a scan, as its dataset gave them."""
        arrays = self._read([index], self.layout)["arrays"][0]
        return arrays["depth"], arrays["mask"]

    def _read(self, indices: Sequence[int] | np.ndarray, layout: np.dtype) -> np.ndarray:
        records = np.zeros((len(indices), layout.itemsize), np.uint8)
        with (self.path / _RECORDS).open("rb", buffering=0) as file:
            for index, record in zip(indices, records, strict=True):
                file.seek(int(index) * self.layout.itemsize)
                file.readinto(record.data)
        return records.view(layout)[:, 0]


def write_features(
    out: str | PathLike[str], design: "Design", scans: Iterable[Scan], seed: int | None = None
) -> FeatureStore:
    """Add `scans` to the feature folder `out`, which training and evaluation take as data.

    No audio is kept, so `scans` may come straight from `iter_scans`; `seed` is the one that
    they were rendered from. After an interruption, go on from scan `len(FeatureStore(out))`.
    """
    out = Path(out)
    with folders.locked(out), folders.full_disk_explained(out, "What was written is kept."):
        store = FeatureStore(out) if (out / CARD).exists() else None
        if store is None and {path.name for path in out.glob("[!.]*")} - {_PROBE, _RECORDS}:
            raise InputError(f"{out} already holds other files; choose a new folder")
        if store is not None and not (store.seed == seed and store.is_current(design)):
            raise InputError(f"{out} holds other features, or another seed's; choose a new folder")
        with (out / _RECORDS).open("ab") as file:
            file.truncate(0 if store is None else len(store) * store.layout.itemsize)
            for scan in scans:
                record = record_of(design, scan, seed)
                if store is None:
                    store = _begin(out, design, scan, record, seed)
                if record.dtype != store.layout:
                    raise InputError(f"scan {scan.index} differs in shape from the others")
                file.write(record.tobytes())
                file.flush()
    if store is None:
        raise InputError("there are no scans to write")
    return FeatureStore(out)


def record_of(design: "Design", scan: Scan, seed: int | None) -> np.ndarray:
    """All that is stored of one scan."""
    features = design.features(scan.echoes, scan.empty)
    known = has_mask(scan.label, scan.mask, scan.recorded)
    labels = {
        "depth": scan.depth.astype(np.float32),
        "mask": scan.mask,
        "has_mask": np.array(known),
    }
    arrays = features | design.training_extras(scan, features) | labels
    fields = [(name, values.dtype, values.shape) for name, values in arrays.items()]
    record = np.zeros((), [("head", _HEAD), ("arrays", fields)])
    for name, values in arrays.items():
        if not np.isfinite(values).all():
            raise InputError(f"scan {scan.index} gives values of '{name}' that are not finite")
        record["arrays"][name] = values
    record["head"]["row"] = describe(scan, seed)
    record["head"]["labelled"] = known or scan.depth.any()
    record["head"]["checksum"] = _checksum(record)
    return record


def _begin(
    out: Path, design: "Design", scan: Scan, record: np.ndarray, seed: int | None
) -> FeatureStore:
    kept = {name: getattr(scan, name) for name in ("echoes", "empty", "depth", "index", "pose")}
    probe = io.BytesIO()
    np.savez(probe, record=record, **{name: a for name, a in kept.items() if a is not None})
    files.write_whole(out / _PROBE, probe.getvalue())
    scene = design.scene.model_dump(mode="json")
    files.write_card(out / CARD, {"key": design.feature_key, "seed": seed, "scene": scene})
    return FeatureStore(out)


def _checksum(record: np.ndarray) -> int:
    return checksum(record.reshape(1).view(np.uint8)[8:])


def _agree(made: np.ndarray, kept: np.ndarray) -> bool:
    """Equal but for the rounding that differs from one processor to another."""
    kept = kept.astype(np.result_type(kept, np.float64))
    return bool(np.linalg.norm((made - kept).ravel()) <= 1e-3 * np.linalg.norm(kept.ravel()))
