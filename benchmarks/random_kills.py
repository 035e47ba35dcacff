"""Kill `render`, `import` and `train` at random moments, and check that each resumes.

Each trial starts a small job, kills it with SIGKILL, and runs the same command to its end. The
result must equal that of an undisturbed run. Moments are drawn evenly from when the job first
writes anything to when an undisturbed run ends; a job that finishes first is not counted.
"""

import argparse
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import soundfile

import echonlos
from echonlos.model import runs

SCENE = echonlos.Scene().replace(
    rig={"stops": 2, "speaker_count": 2, "microphone_count": 2},
    signal={"sample_rate": 16_000, "recording": 0.08, "duration": 0.01},
    camera={"pixels": 32},
)
SCANS = 96


def dataset_result(out: Path) -> object:
    return echonlos.open_dataset(out).fingerprint, sorted(os.listdir(out))


def run_result(out: Path) -> object:
    return [(out / name).read_bytes() for name in (runs.BEST, runs.LAST)]


JOBS: dict[str, tuple[str, Callable[[Path], object]]] = {
    "render": (f"--object letter-L --n {SCANS} --scene ../tiny.toml --workers 2", dataset_result),
    "import": ("../recordings --scene ../tiny.toml", dataset_result),
    "train": ("../simulated --epochs 6 --batch-size 16", run_result),
}


def prepare(work: Path) -> None:
    """Write the scene, a dataset to train on, and the same scans as WAV files to import."""
    (work / "tiny.toml").write_text(echonlos.format_scene(SCENE), encoding="utf-8")
    for scan in echonlos.render("letter-L", SCANS, work / "simulated", scene=SCENE, workers=1):
        for name, sound in (f"letter-{scan.index}", scan.echoes), ("empty", scan.empty):
            folder = work / "recordings" / f"day{scan.group}" / name
            folder.mkdir(parents=True, exist_ok=True)
            for stop, channels in enumerate(sound):
                path = folder / f"stop{stop}.wav"
                soundfile.write(path, channels.T, SCENE.signal.sample_rate, "FLOAT")


def attempt(name: str, folder: Path, kill_after: float | None = None) -> float | None:
    """Run a job in `folder`. Returns the seconds from its first file to its end; None if killed."""
    command = [sys.executable, "-m", "echonlos", name, *JOBS[name][0].split(), "--out", "out"]
    environment = os.environ | {"ECHONLOS_CACHE": str(folder / "cache")}
    with subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL) as job:
        while job.poll() is None and not any(folder.iterdir()):
            time.sleep(0.002)
        began = time.monotonic()
        try:
            if job.wait(kill_after):
                raise SystemExit(f"{name} failed")
        except subprocess.TimeoutExpired:
            job.kill()
            return None
    return time.monotonic() - began


def failures(name: str, kills: int, work: Path, rng: random.Random) -> int:
    """How many of `kills` killed jobs resume to another result than an undisturbed one."""
    folder, result = work / "trial", JOBS[name][1]

    def afresh(kill_after: float | None) -> float | None:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        return attempt(name, folder, kill_after)

    seconds = afresh(None) or 0.0
    expected, failed = result(folder / "out"), 0
    for _ in range(kills):
        while (finished := afresh(rng.uniform(0, seconds))) is not None:
            seconds = finished
        attempt(name, folder)
        failed += result(folder / "out") != expected
    return failed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, kills in ("render", 20), ("import", 15), ("train", 15):
        parser.add_argument(f"--{name}", type=int, default=kills, metavar="KILLS")
    parser.add_argument("--seed", type=int, default=0)
    options = vars(parser.parse_args())
    rng, total = random.Random(options["seed"]), 0
    with tempfile.TemporaryDirectory() as work:
        prepare(Path(work))
        for name in filter(options.get, JOBS):
            total += (failed := failures(name, options[name], Path(work), rng))
            print(f"{name}: {options[name]} kills, {failed} resumed to another result", flush=True)
    sys.exit(total > 0)


if __name__ == "__main__":
    main()
