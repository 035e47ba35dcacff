"""Importing recordings as a dataset."""

from collections.abc import Callable, Iterator, Sequence
from os import PathLike
from pathlib import Path

import numpy as np

from echonlos.errors import InputError
from echonlos.simulator.dataset import Dataset
from echonlos.simulator.folders import require_space
from echonlos.simulator.label_files import is_relative, read_labels
from echonlos.simulator.microphone_files import read_microphone
from echonlos.simulator.recording_audio import read_takes
from echonlos.simulator.recording_conversion import Converter
from echonlos.simulator.recording_faults import channel_faults
from echonlos.simulator.recording_files import AUDIO_SUFFIXES, Entry
from echonlos.simulator.recording_folder import find_scans
from echonlos.simulator.recording_list import read_list
from echonlos.simulator.scan import GROUP_SIZE, Scan
from echonlos.simulator.scene import Scene
from echonlos.simulator.writer import write_dataset

_MOST_NAMED = 12


def import_recordings(
    source: str | PathLike[str],
    out: str | PathLike[str],
    scene: Scene | None = None,
    *,
    microphone_files: Sequence[str | PathLike[str]] = (),
    full_scale: float = 1.0,
    align: bool = True,
    sample_rate: int | None = None,
    keep_faulty: bool = False,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> Dataset:
    """Write the recordings at `source` to the new dataset `out`, all or nothing.

    The dataset's description lists each scan's source under "sources", and the channels that
    `keep_faulty` let through under "faults".

    Args:
        source: A folder of scans, or a CSV manifest.
        out: A new folder. The same import may be aimed at it again.
        scene: The rig, excitation and camera that were used; the paper's if None.
        microphone_files: Calibration files: one for each microphone, or one for all.
        full_scale: Pascals at a sample value of 1.
        align: Find each stop's emission from its direct sound. If False, sample 0 stays sample 0.
        sample_rate: Hz, of NPY audio; the scene's if None.
        keep_faulty: Import clipped and silent channels, in place of refusing them.
        on_progress: Called with the scans done and their total.
    """
    source, out, scene = Path(source), Path(out), scene or Scene()
    if not 1e-12 <= full_scale <= 1e12:
        raise InputError(f"full scale is a positive number of pascals, not {full_scale}")
    if sample_rate is not None and not 1_000 <= sample_rate <= 1_000_000:
        raise InputError(f"the sample rate lies between 1,000 and 1,000,000 Hz, not {sample_rate}")
    if len(microphone_files) not in (0, 1, scene.rig.shape[2]):
        raise InputError(
            f"give one calibration file, or one for each of the {scene.rig.shape[2]} "
            f"microphones, not {len(microphone_files)}"
        )
    if source.is_dir() and out.resolve().is_relative_to(source.resolve()):
        raise InputError(f"{out} lies among the recordings; choose a folder outside {source}")
    microphones = [read_microphone(Path(path)) for path in microphone_files]
    groups = _grouped(_entries(source, scene))
    sources = [entry.name for group in groups for entry in group]
    empties = sum(len(group) // GROUP_SIZE + 1 for group in groups if group[0].empty)
    require_space(out, 4 * np.prod(scene.scan_shape, dtype=float) * (len(sources) + empties))
    reader = _Reader(scene, Converter(scene, microphones, full_scale, align), sample_rate)
    description = {
        "sources": sources,
        "aligned": align,
        "full_scale": full_scale,
        "microphone_files": [Path(path).name for path in microphone_files],
        "faults": reader.faults(groups) if keep_faulty else [],
    }

    def scans() -> Iterator[Scan]:
        for done, scan in enumerate(reader.scans(groups, keep_faulty), start=1):
            yield scan
            on_progress(done, len(sources))

    return write_dataset(out, scene, scans(), description)


def _entries(source: Path, scene: Scene) -> list[Entry]:
    if not source.exists():
        raise InputError(f"there is no folder or manifest {source}")
    if source.is_file() and source.suffix.lower() in AUDIO_SUFFIXES:
        raise InputError(f"{source} is one recording; give the folder that holds it")
    entries = find_scans(source, scene) if source.is_dir() else read_list(source)
    if not entries:
        raise InputError(f"there are no scans in {source}; audio is WAV, FLAC or NPY")
    kinds = {is_relative(entry.depth): entry.depth for entry in entries if entry.depth}
    if len(kinds) > 1:
        raise InputError(
            f"{kinds[True]} is relative and {kinds[False]} is metric; import them apart"
        )
    return entries


def _grouped(entries: list[Entry]) -> list[list[Entry]]:
    """Scans by their stated group, or else by the empty scan that they share."""
    groups: dict[object, list[Entry]] = {}
    for entry in entries:
        group = groups.setdefault(entry.group or entry.empty or entry.audio, [])
        if group and group[0].empty != entry.empty:
            raise InputError(
                f"{group[0].name} and {entry.name} are in one group but differ in their empty scan"
            )
        group.append(entry)
    return list(groups.values())


class _Reader:
    """Reads scans one at a time, and names every fault that it meets on the way."""

    def __init__(self, scene: Scene, convert: Converter, array_rate: int | None) -> None:
        self._scene, self._convert, self._array_rate = scene, convert, array_rate

    def faults(self, groups: list[list[Entry]]) -> list[str]:
        """Every clipped or silent channel."""
        recordings = (files for group in groups for e in group for files in (e.empty, e.audio))
        return [
            f"{take.source}: {fault}"
            for files in dict.fromkeys(filter(None, recordings))
            for take in read_takes(files, self._scene, self._array_rate)
            for fault in channel_faults(take.sound)
        ]

    def scans(self, groups: list[list[Entry]], keep_faulty: bool) -> Iterator[Scan]:
        relative = any(is_relative(entry.depth) for group in groups for entry in group)
        try:
            for number, group in enumerate(groups):
                empty = self._echoes(group[0].empty, keep_faulty) if group[0].empty else None
                for entry in group:
                    depth, mask = read_labels(entry.depth, entry.mask, self._scene)
                    echoes = self._echoes(entry.audio, keep_faulty)
                    yield Scan(
                        *(echoes, empty, depth, mask, entry.label),
                        group=number,
                        recorded=True,
                        relative_depth=relative,
                    )
        except _FaultyChannel:
            faults = self.faults(groups)
            more = [f"and {len(faults) - _MOST_NAMED:,} more"] if len(faults) > _MOST_NAMED else []
            lines = ["nothing was imported; record these again, or use --keep-faulty:"]
            raise InputError("\n  ".join(lines + faults[:_MOST_NAMED] + more)) from None

    def _echoes(self, files: tuple[Path, ...], keep_faulty: bool) -> np.ndarray:
        echoes = np.empty(self._scene.scan_shape, np.float32)
        for stop, take in enumerate(read_takes(files, self._scene, self._array_rate)):
            if not keep_faulty and channel_faults(take.sound):
                raise _FaultyChannel
            try:
                echoes[stop] = self._convert(take, stop)
            except InputError as error:
                raise InputError(f"{take.source}: {error}") from None
        return echoes


class _FaultyChannel(Exception):
    """Ends the reading, so that all faults can be looked for and named at once."""
