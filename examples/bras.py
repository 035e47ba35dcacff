"""Compare simulated arrival times with the measured floor reflection of BRAS scene 1.

    python examples/bras.py BRAS_FOLDER

The folder holds scene1_RIR_Rigid_LS*_MP*.wav from the Benchmark for Room Acoustical Simulation:
Aspöck, Brinkmann, Ackermann, Weinzierl and Vorländer, doi:10.14279/depositonce-6726.3,
CC BY-SA 4.0. They are line of sight.
"""

import argparse
from pathlib import Path

import numpy as np
import soundfile
from scipy.signal import hilbert

import echonlos

SPEAKERS = {"LS1": (2.902, 1.500), "LS2": (3.379, 2.121), "LS3": (4.000, 2.598)}
MICROPHONES = {
    "MP1": (8.098, 1.500),
    "MP2": (7.621, 2.121),
    "MP3": (7.000, 2.598),
    "MP4": (8.098, 1.573),
}
SAMPLE_RATE = 44_100
APART = 0.001
"""Seconds. The two arrivals are the two highest peaks that lie at least this far apart."""


def simulate(speaker: str, microphone: str) -> np.ndarray:
    """The impulse response over a rigid floor, with every other surface absorbing."""
    walls = dict.fromkeys(["west", "east", "south", "north", "ceiling"], 1.0)
    (sx, sz), (mx, mz) = SPEAKERS[speaker], MICROPHONES[microphone]
    scene = echonlos.Scene().replace(
        room={
            "size": [11.0, 6.0, 5.0],
            "absorption": walls | {"floor": 0.0},
            "scattering": 0.0,
            "occluders": [],
        },
        rig={
            "speakers": [[[sx, 3.0, sz]]],
            "microphones": [[[mx, 3.0, mz]]],
            "speaker_model": "ideal",
            "microphone_model": "ideal",
        },
        signal={"sample_rate": SAMPLE_RATE, "recording": 0.05},
    )
    return np.asarray(echonlos.impulse_responses(scene)[0, 0, 0])


def arrivals(response: np.ndarray) -> np.ndarray:
    """Milliseconds to the direct sound and to the reflection."""
    envelope = np.abs(hilbert(response))
    times = np.arange(len(response)) / SAMPLE_RATE
    highest = times[np.argmax(envelope)]
    other = times[np.argmax(envelope * (np.abs(times - highest) > APART))]
    return np.sort([highest, other]) * 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    paths = sorted(parser.parse_args().folder.glob("scene1_RIR_Rigid_LS?_MP?.wav"))
    if not paths:
        parser.error("the folder holds no scene1_RIR_Rigid_LS*_MP*.wav")

    print("ms       direct: measured, simulated   reflected: measured, simulated")
    errors = []
    for path in paths:
        speaker, microphone = path.stem.split("_")[-2:]
        measured = arrivals(soundfile.read(path)[0])
        simulated = arrivals(simulate(speaker, microphone))
        errors.append(np.abs(measured - simulated))
        print(
            f"{speaker} {microphone}{measured[0]:18.2f}{simulated[0]:11.2f}"
            f"{measured[1]:22.2f}{simulated[1]:11.2f}"
        )
    direct, reflected = np.max(errors, axis=0)
    print(f"Largest error: direct {direct:.2f} ms, reflected {reflected:.2f} ms")


if __name__ == "__main__":
    main()
