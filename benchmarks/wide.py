"""The cost of each kind of work, against a default scan of the mannequin. One core, warm."""

import argparse
import itertools
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import soundfile
import trimesh
from threadpoolctl import threadpool_limits

import echonlos
from echonlos.benchmark import run_command
from echonlos.meshes.catalogue import BUILT_IN

DEFAULT = echonlos.Scene()


def turntable() -> echonlos.Scene:
    circle = np.exp(2j * np.pi * np.arange(360) / 360) * 0.85 + (1 + 1j)
    rings = [[[[point.real, point.imag, z]] for point in circle] for z in (0.26, 0.22)]
    return DEFAULT.replace(
        room={"size": [2, 2, 2], "occluders": [], "scattering": 0.0}
        | {"absorption": dict.fromkeys(["west", "east", "south", "north", "ceiling"], 1.0)},
        rig={"speakers": rings[0], "microphones": rings[1], "target": [1, 1, 0]},
        signal={"sample_rate": 100_000, "recording": 0.01, "duration": 0.001}
        | {"chirp": [30_000, 10_000]},
        objects={"view": "direct", "lying": True, "scale": 0.25, "position": [1, 1]},
        camera={"position": [1, 1, 1], "target": [1, 1, 0]},
    )


SCENES: dict[str, Callable[[], echonlos.Scene]] = {
    "sequential emission": lambda: DEFAULT.replace(signal={"emission": "sequential"}),
    "16 x 16 x 32 rig": lambda: DEFAULT.replace(
        rig={"stops": 32, "stop_spacing": 0.025, "speaker_count": 16, "microphone_count": 16}
        | {"spacing": 0.05}
    ),
    "ten times the volume": lambda: DEFAULT.replace(room={"size": [14.0, 18.3, 6.06]}),
}


def blob(faces: int) -> trimesh.Trimesh:
    side = round((faces / 4) ** 0.5)
    ball = trimesh.creation.uv_sphere(1.0, (side, side))
    bumps = 1 + 0.1 * np.sin(7 * ball.vertices).prod(axis=1, keepdims=True)
    return trimesh.Trimesh(ball.vertices * bumps * [0.3, 0.25, 0.7], ball.faces)


def scan_seconds(item: object, scene: echonlos.Scene = DEFAULT, n: int = 16) -> float:
    """For each scan of a group, with its share of the room and the empty scan."""
    scans = echonlos.iter_scans(item, 16 + n, scene=scene)
    next(echonlos.iter_scans("empty", 1, scene=scene))
    began = time.perf_counter()
    count = sum(1 for _ in itertools.islice(scans, n))
    return (time.perf_counter() - began) / count


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    scan_seconds("mannequin", n=2)
    unit = scan_seconds("mannequin")

    def show(name: str, seconds: float) -> None:
        print(f"{name:46}{1000 * seconds:9.1f} ms{seconds / unit:8.2f} x", flush=True)

    @contextmanager
    def timed(name: str, count: int = 1) -> Iterator[None]:
        began = time.perf_counter()
        yield
        show(name, (time.perf_counter() - began) / count)

    show("mannequin", unit)
    classes = sorted((scan_seconds(name), name) for name in BUILT_IN)
    for title, at in ("quickest", 0), ("median", len(classes) // 2), ("slowest", -1):
        show(f"{title} class, {classes[at][1]}", classes[at][0])
    for name, scene in SCENES.items():
        show(name, scan_seconds("mannequin", scene()))
    show("360-stop turntable, random cut-out", scan_seconds("random-cutout", turntable()))
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        for faces in 20_000, 500_000:
            blob(faces).export(work / "blob.ply")
            show(f"mesh of {faces:,} faces", scan_seconds(work / "blob.ply"))
            show(
                "  the command `objects`, which reads it",
                run_command("objects", work / "blob.ply")[0],
            )
        other_work(work, timed, show)


def other_work(work: Path, timed: Callable, show: Callable[[str, float], None]) -> None:
    data = echonlos.render("mannequin", 64, work / "data", workers=1)
    with timed("random read", 64):
        for index in np.random.default_rng(0).permutation(64):
            data[index]
    (work / "wav").mkdir()
    for index in range(32):
        sound = data[index].echoes.reshape(64, -1).T / 20
        soundfile.write(work / "wav" / f"scan{index}.wav", sound, 48_000, "PCM_24")
    with timed("import, a scan", 32):
        echonlos.import_recordings(work / "wav", work / "imported")
    model = echonlos.load_model(device="cpu")
    with timed("evaluate the shipped model, a scan", 64):
        echonlos.evaluate(model, data)
    with timed("reconstruct, a scan", 16):
        echonlos.reconstruct(model, data, work / "pictures", range(16))
    for command in (
        ["info", data.path],
        ["show", data.path, "--out", work / "scan.png"],
        ["reconstruct", data.path, "--index", 0, "--out", work / "pictures"],
        ["import", work / "wav", "--out", work / "imported-again"],
    ):
        show(f"the command `{command[0]}`", run_command(*command)[0])


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
