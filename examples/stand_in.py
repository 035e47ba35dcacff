"""Go from a rig to a score, with a simulated stand-in in place of a real rig.

    python examples/stand_in.py OUT

The stand-in differs from its drawing in ways that the rest of this script is not told. Its scans
leave as WAV and PNG files and come back through `import`. Nothing here is a real recording.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import soundfile
from PIL import Image

import echonlos
from echonlos.simulator.calibration import QUANTITIES
from echonlos.simulator.transducers import curve_gain

OBJECTS = ["letter-L", "letter-N", "letter-S", "sign-round", "sign-triangle"]
FULL_SCALE = 100.0

DRAWING = echonlos.Scene().replace(
    rig={"stops": 6, "speaker_count": 6, "microphone_count": 6},
    signal={"sample_rate": 24_000, "recording": 0.3, "duration": 0.03},
    camera={"pixels": 64},
)
STAND_IN = DRAWING.replace(
    room={
        "absorption": {
            "west": 0.1,
            "east": "brickwork",
            "south": "brickwork",
            "north": "curtains_cotton_0.5",
            "floor": "carpet_thin",
            "ceiling": "ceiling_fissured_tile",
        }
    },
    air={"temperature": 23.5},
    rig={
        "centre": [1.41, 1.2],
        "aim": 36.5,
        "response": [[300, -2], [1000, 3], [2500, -4], [5000, 4], [10_000, -5]],
        "speaker_gains": [1.0, -1.5, 0.5, 0.0, 1.5, -1.5],
        "microphone_gains": [-2.0, 1.0, 0.0, 2.0, -0.5, -0.5],
    },
    signal={"latency": 0.00372, "level": 67.0},
    noise={"ambient": 46.0},
    drift={"absorption": 0.0},
)


def record(folder: Path, days: int, seed: int) -> None:
    """Write what a rig would: for each day, an empty scan and a scan of each object."""
    for day in range(days):
        scans = list(echonlos.iter_scans(OBJECTS, len(OBJECTS), scene=STAND_IN, seed=seed + day))
        write_stops(folder / f"day{day}" / "empty", scans[0].empty)
        for scan in scans:
            place = folder / f"day{day}" / scan.label
            write_stops(place, scan.echoes)
            Image.fromarray(np.round(scan.depth * 1000).astype(np.uint16)).save(place / "depth.png")
            Image.fromarray(scan.mask).save(place / "mask.png")


def write_stops(folder: Path, echoes: np.ndarray) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for stop, sound in enumerate(echoes, start=1):
        path = folder / f"stop{stop}.wav"
        soundfile.write(path, sound.T / FULL_SCALE, STAND_IN.signal.sample_rate, "PCM_24")


def imported(files: Path, out: Path, scene: echonlos.Scene) -> echonlos.Dataset:
    return echonlos.import_recordings(files, out, scene, full_scale=FULL_SCALE, align=False)


def compare(fitted: echonlos.Scene) -> None:
    """Print the hidden values beside the fitted ones."""
    print(f"{'':13}{'drawing':22}{'hidden':22}fitted")
    for name, describe in QUANTITIES.items():
        print(f"{name:13}{describe(DRAWING):22}{describe(STAND_IN):22}{describe(fitted)}")
    frequencies = np.geomspace(300, 10_000, 100)
    found, hidden = (
        20 * np.log10(curve_gain(scene.rig.response, frequencies)) + scene.signal.level
        for scene in (fitted, STAND_IN)
    )
    found_gains, hidden_gains = (
        np.array(scene.rig.speaker_gains + scene.rig.microphone_gains)
        for scene in (fitted, STAND_IN)
    )
    print(
        f"Level and response are off by {np.sqrt(np.mean((found - hidden) ** 2)):.1f} dB RMS, "
        f"and no gain by more than {np.abs(found_gains - hidden_gains).max():.1f} dB.\n"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--model", default="focused")
    parser.add_argument("--simulated", type=int, default=640, help="scans to render")
    parser.add_argument("--days", type=int, default=10, help="of five training scans each")
    parser.add_argument("--test-days", type=int, default=20, help="of five test scans each")
    parser.add_argument("--steps", type=int, default=500, help="of training, for each row")
    parser.add_argument("--workers", type=int)
    arguments = parser.parse_args()
    out = arguments.out

    record(out / "files", arguments.days, seed=1000)
    fitted = echonlos.calibrate(imported(out / "files", out / "as-drawn", DRAWING)).scene
    compare(fitted)

    record(out / "test-files", arguments.test_days, seed=2000)
    few = imported(out / "files", out / "stand-in", fitted)
    test = imported(out / "test-files", out / "test", fitted)
    simulated = echonlos.render(
        OBJECTS, arguments.simulated, out / "simulated", scene=fitted, workers=arguments.workers
    )
    print(f"Scores on {len(test)} further stand-in scans, after {arguments.steps} steps")
    print(f"{'Trained on':16}IoU    object RMSE  CPU time")
    for name, data, real in (
        ("simulated only", simulated, ()),
        ("stand-in only", few, ()),
        ("mixed", simulated, few),
    ):
        began = time.process_time()
        run = out / f"run-{name.split()[0]}"
        model = echonlos.train(data, run, real=real, model=arguments.model, steps=arguments.steps)
        seconds = time.process_time() - began
        scores = echonlos.evaluate(model, test)
        error = f"{100 * scores['object_rmse']:.1f} cm" if scores["object_rmse"] else "-"
        print(f"{name:16}{scores['iou']:<7.3f}{error:13}{seconds:.0f} s")


if __name__ == "__main__":
    main()
