"""Throughput on this machine, against peers that are timed in the same run."""

import cProfile
import itertools
import pstats
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from os import PathLike
from typing import Any

import loky
import numpy as np
import psutil
import trimesh
from scipy import fft
from threadpoolctl import threadpool_limits

from echonlos import peers
from echonlos.errors import InputError
from echonlos.simulator import acoustics, echo, job, rig, scans
from echonlos.simulator.responses import impulse_responses
from echonlos.simulator.scan import GROUP_SIZE
from echonlos.simulator.scene import Scene
from echonlos.simulator.surfaces import surfaces
from echonlos.simulator.workers import ONE_THREAD

STAGES = {
    "pose": "pose_object",
    "room": "render_room",
    "echo: choosing pairs of legs": "choose_pairs",
    "echo: strong pairs": "add_whole",
    "echo: faint pairs": "add_faint",
    "chirp, drift and noise": "record",
    "label": "depth_label",
}
"""The function that does each stage of a scan."""

_WORK = {
    "main_job": "mannequin, occluder, tail, noise, drift, label, start-up and writing; against "
    "pyroomacoustics' empty room at image order 17, in memory and already started",
    "empty_room": "both: a new empty room, 512 pairs, image order 17, bands, air and the chirp",
    "each_speaker": "the same room as 512 separate impulse responses; against the same peer",
    "scattering": "both: a sphere of 5,120 faces, 512 pairs, one core; against NumPy quadrature "
    "that is as near the converged integral",
}


def benchmark(
    n: int = 1000,
    workers: int | None = None,
    folder: str | PathLike[str] | None = None,
    announce: Callable[[str], None] = lambda step: None,
) -> dict[str, Any]:
    """Time `render --object mannequin --n n` and its parts. Rates are scans a second.

    The dataset goes to a temporary folder inside `folder`, and is deleted.
    """
    count = workers or loky.cpu_count()
    announce("Compiling if need be, and timing each stage")
    stages = _stages()
    repeats = int(np.clip(n // 200, 1, 5))
    with loky.ProcessPoolExecutor(count, env=ONE_THREAD) as pool:
        # The peer is timed before, between and after ours, as a machine's speed wanders.
        yardstick = partial(_rate, pool, count, peers.yardstick_seconds, repeats)
        announce(f"Timing pyroomacoustics, and rendering {n:,} scans")
        before = yardstick()
        with tempfile.TemporaryDirectory(dir=folder) as out:
            options = ["--object", "mannequin", "--n", n, "--workers", count, "--out", out]
            seconds, memory = run_command("render", *options)
        between = yardstick()
        announce("Timing the peer's own work here")
        together = _rate(pool, count, partial(_empty_room_seconds, False), 8 * repeats)
        apart = _rate(pool, count, partial(_empty_room_seconds, True), 4 * repeats)
        peer = (between + yardstick()) / 2
    announce("Timing quadrature")
    rates = {
        "main_job": (n / seconds, (before + between) / 2),
        "empty_room": (together, peer),
        "each_speaker": (apart, peer),
        "scattering": _scattering_rates(),
    }
    rows = {
        name: {"ours": ours, "peer": theirs, "ratio": ours / theirs, "work": _WORK[name]}
        for name, (ours, theirs) in rates.items()
    }
    totals = {"scans": n, "workers": count, "seconds": seconds, "peak_memory_bytes": memory}
    return totals | {"scans_per_second": n / seconds, "comparisons": rows, "stage_seconds": stages}


def format_benchmark(report: dict[str, Any]) -> str:
    """What `benchmark` gives, for a person to read."""
    lines = [
        f"{report['scans']:,} scans in {report['seconds']:.1f} s on {report['workers']} workers; "
        f"peak memory {report['peak_memory_bytes'] / 1e9:.2f} GB",
        f"\n{'Scans a second':16}{'ours':>8}{'peer':>8}{'ratio':>8}",
    ]
    for name, row in report["comparisons"].items():
        figures = "".join(f"{row[key]:8.1f}" for key in ("ours", "peer", "ratio"))
        lines.append(f"{name.replace('_', ' '):16}{figures}  {row['work']}")
    lines.append(f"\n{'One scan on one core':32}ms")
    lines += [f"{name:29}{1000 * time:5.1f}" for name, time in report["stage_seconds"].items()]
    return "\n".join(lines)


def run_command(*arguments: object) -> tuple[float, int]:
    """Run `echonlos-sim`. Returns its seconds, and the peak of its processes' summed memory."""
    command = [sys.executable, "-m", "echonlos", *map(str, arguments)]
    with tempfile.TemporaryFile("w+") as messages:
        began, peak = time.perf_counter(), 0
        with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=messages) as process:
            while process.poll() is None:
                with suppress(psutil.NoSuchProcess, psutil.TimeoutExpired):
                    family = [process, *process.children(recursive=True)]
                    peak = max(peak, sum(member.memory_info().rss for member in family))
                    process.wait(0.1)
        seconds = time.perf_counter() - began
        if process.returncode:
            messages.seek(0)
            raise InputError(f"{arguments[0]} failed: {messages.read().removeprefix('Error: ')}")
    return seconds, peak


def _stages() -> dict[str, float]:
    stream = job.iter_scans("mannequin", 3 * GROUP_SIZE)
    with threadpool_limits(1):
        list(itertools.islice(stream, GROUP_SIZE))
        with cProfile.Profile() as profile:
            count = sum(1 for _ in stream)
    statistics = pstats.Stats(profile).get_stats_profile()
    times = {stage: statistics.func_profiles[name].cumtime for stage, name in STAGES.items()}
    times["the rest"] = statistics.total_tt - sum(times.values())
    return {stage: seconds / count for stage, seconds in times.items()}


def _rate(pool: Any, workers: int, timed: Callable[[int], float], each: int) -> float:
    """Scans a second with every worker busy, after one scan each to warm up."""
    list(pool.map(timed, [1] * workers))
    return float(sum(each / seconds for seconds in pool.map(timed, [each] * workers)))


def _empty_room_seconds(each_speaker: bool, count: int) -> float:
    began = time.perf_counter()
    for stretch in np.random.default_rng(count).uniform(1, 1.001, count):
        scene = Scene().replace(
            room={
                "size": [side * stretch for side in Scene().room.size],
                "absorption": peers.MATERIALS,
                "scattering": 0.0,
                "occluders": [],
            },
            rig={"speaker_model": "ideal", "microphone_model": "ideal"},
            noise={"enabled": False},
            drift={"enabled": False},
            solver={"late_field": False, "early_time": 1.0, "max_order": peers.ORDER},
        )
        if each_speaker:
            impulse_responses(scene)
        else:
            next(scans.render_group(scene, [], 0, 0), None)
    return time.perf_counter() - began


def _scattering_rates() -> Sequence[float]:
    """Echoes a second by the simulator, and by the coarsest quadrature that is as accurate."""
    scene = Scene().replace(
        room={"size": [9.0] * 3, "absorption": 1.0, "scattering": 0.0, "occluders": []},
        rig={"speaker_model": "ideal", "microphone_model": "ideal"},
        signal={"recording": 0.04},
        solver={"air_absorption": False},
    )
    ball = trimesh.creation.icosphere(4, 0.4).apply_translation([4.5, 3.5, 1.0])
    prepared = acoustics.acoustics_of(scene, each_speaker=True)
    body = echo.Body(np.asarray(ball.vertices), np.asarray(ball.faces))
    ours = partial(
        echo.render_echo, prepared, surfaces(scene.room, prepared.bands), body, 0 * prepared.travel
    )
    # The frequencies that an echo of this length needs, and no more.
    size, rate = 256, scene.signal.sample_rate
    frequencies = fft.rfftfreq(size, 1 / rate)[1 : int(size * 20_000 / rate)]
    stops = rig.speakers(scene.rig).positions, rig.microphones(scene.rig).positions

    def theirs(order: int, count: int = 1) -> np.ndarray:
        ends = itertools.islice(zip(*stops, strict=True), count)
        wavenumbers = 2 * np.pi * frequencies / scene.air.speed_of_sound
        return np.array([peers.quadrature(ball, *both, wavenumbers, order) for both in ends])

    with threadpool_limits(1):
        response, exact = ours().response[0], theirs(8)
        times = (np.arange(response.shape[-1]) - acoustics.LEAD) / rate
        spectra = response @ np.exp(-2j * np.pi * np.outer(times, frequencies))
        error = np.linalg.norm(spectra - exact)
        order = next(n for n in range(1, 9) if np.linalg.norm(theirs(n) - exact) <= error)
        repeats = len(stops[0])
        return repeats / sum(map(_seconds, [ours] * repeats)), 1 / _seconds(
            partial(theirs, order, repeats)
        )


def _seconds(call: Callable[[], object]) -> float:
    began = time.perf_counter()
    call()
    return time.perf_counter() - began
