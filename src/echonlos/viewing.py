"""One scan of a dataset as a picture and as a sound."""

from os import PathLike

import numpy as np
from matplotlib.figure import Figure
from trimesh import Trimesh

from echonlos.errors import InputError
from echonlos.meshes.catalogue import BUILT_IN, resolve
from echonlos.scan_figure import channel_of, draw_scan
from echonlos.simulator.dataset import Dataset
from echonlos.simulator.excitation import write_wav
from echonlos.simulator.scan import Scan
from echonlos.simulator.scans import pose_object


def show(
    data: Dataset, index: int = 0, stop: int | None = None, microphone: int | None = None
) -> Figure:
    """The figure of a scan. The middle stop and microphone are shown unless others are named."""
    scan = _scan(data, index)
    return draw_scan(data.scene, scan, _posed_mesh(data, scan), stop, microphone)


def write_sound(
    data: Dataset,
    path: str | PathLike[str],
    index: int = 0,
    stop: int | None = None,
    microphone: int | None = None,
) -> float:
    """Write one channel as a new float WAV file that peaks at 1; return what 1 stands for."""
    sound = _scan(data, index).echoes[channel_of(data.scene, stop, microphone)]
    peak = float(np.abs(sound).max()) or 1.0
    write_wav(path, sound / peak, data.scene.signal.sample_rate)
    return peak


def _scan(data: Dataset, index: int) -> Scan:
    if not -len(data) <= index < len(data):
        raise InputError(f"there is no scan {index}; {data.path} has 0 to {len(data) - 1}")
    return data[index]


def _posed_mesh(data: Dataset, scan: Scan) -> Trimesh | None:
    """A built-in object, drawn again from the seed. Datasets do not hold users' meshes."""
    if data.seed is None or scan.pose is None or scan.label not in BUILT_IN:
        return None
    mesh, pose = pose_object(data.scene, resolve(scan.label), data.seed, scan.index)
    return mesh if np.allclose(pose, scan.pose, atol=1e-5) else None
