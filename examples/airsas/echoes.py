"""Compare simulated and measured echoes of a cork cut-out, before and after calibration.

    python examples/airsas/echoes.py AIRSAS_FOLDER OUT

Calibration sees alternate sectors of 30 degrees, and the score uses the others. Line of sight.
"""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from trimesh import Trimesh
from turntable import PINGS, cork_mesh, import_cork

import echonlos

WINDOW = slice(425, 613)
"""Samples after the emission: 4.875 to 6.75 ms of the recording."""
FITTED = np.arange(PINGS) // 30 % 2 == 0


def simulated_echo(scene: echonlos.Scene, mesh: Trimesh) -> np.ndarray:
    """What the cork adds to a scan, without noise."""
    place = {"position": mesh.bounds.mean(axis=0)[:2].tolist(), "heading": 0, "heading_spread": 0}
    still = scene.replace(objects=place, noise={"enabled": False}, drift={"enabled": False})
    scan = next(echonlos.iter_scans(mesh, 1, scene=still))
    return np.asarray(scan.echoes - scan.empty)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the public folder airsas_data")
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()

    data = import_cork(arguments.folder, arguments.out / "cork")
    scan, scene = data[0], data.scene
    plain = scan.echoes - scan.empty
    steady = echonlos.subtract_empty(scene, scan.echoes, scan.empty)
    cork, stops = cork_mesh(), np.flatnonzero(FITTED)
    on_cork = echonlos.calibrate_on_object(scene, steady, cork, stops)
    located = echonlos.locate_object(on_cork, steady, cork, stops)
    on_located = echonlos.calibrate_on_object(on_cork, steady, located, stops)
    print(
        "The outline was moved by", (1000 * (located.centroid - cork.centroid)[:2]).round(1), "mm"
    )
    echoes = {
        "measured": plain,
        "measured, drift undone": steady,
        "as it comes": simulated_echo(scene, cork),
        "calibrated on the empty scan": simulated_echo(echonlos.calibrate(data).scene, cork),
        "calibrated on half the cork's pings": simulated_echo(on_cork, cork),
        "the same, with the outline moved": simulated_echo(on_located, located),
    }
    envelopes = [np.abs(echonlos.compress(scene, e))[:, 0, 0, WINDOW] for e in echoes.values()]
    figure = Figure(figsize=(21, 6), layout="constrained")
    print(f"{'Envelope correlation, held-out pings':38}plain subtraction  drift undone")
    for axes, name, envelope in zip(
        figure.subplots(1, len(echoes)), echoes, envelopes, strict=True
    ):
        axes.imshow(envelope, aspect="auto", extent=(4.875, 6.75, PINGS, 0))
        axes.set(title=name, xlabel="ms", ylabel="ping")
        if not name.startswith("measured"):
            first, second = (
                np.corrcoef(envelope[~FITTED].ravel(), measured[~FITTED].ravel())[0, 1]
                for measured in envelopes[:2]
            )
            print(f"{name:38}{first:<19.3f}{second:.3f}")
    figure.savefig(arguments.out / "echoes.png")


if __name__ == "__main__":
    main()
