"""The examples on recordings run from end to end, here on simulated files in the public layouts."""

import re
import sys

import numpy as np
import pytest
import soundfile
from scipy.signal import chirp
from scripts import ROOT, load_script

import echonlos


@pytest.fixture
def run(monkeypatch, capsys):
    monkeypatch.syspath_prepend(ROOT / "examples" / "airsas")

    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        load_script(f"examples/{name}").main()
        return capsys.readouterr().out

    return run


def figures(output, row):
    return [float(n) for n in re.findall(r"\d+\.\d+", output.partition(row)[2].splitlines()[0])]


def test_the_turntable_examples(run, tmp_path):
    import turntable

    for name in turntable.CORK, turntable.EMPTY:
        (tmp_path / name).mkdir()
    sweep = chirp(np.arange(100) / 1e5, 3e4, 1e-3, 1e4) * np.hanning(100) ** 0.3
    np.savetxt(tmp_path / turntable.EMPTY / "Waveforms.csv", sweep)
    mesh = turntable.cork_mesh()
    place = {"position": mesh.bounds.mean(axis=0)[:2].tolist(), "heading": 0, "heading_spread": 0}
    scene = turntable.turntable(tmp_path).replace(objects=place, signal={"latency": 6.6e-4})
    scan = next(echonlos.iter_scans(mesh, 1, scene=scene))
    for name, sound in (turntable.CORK, scan.echoes), (turntable.EMPTY, scan.empty):
        for ping, samples in enumerate(sound[:, 0], 1):
            np.savetxt(tmp_path / name / f"Flight-{ping:06}.csv", samples / 100, "%.6e")

    output = run("airsas/echoes.py", tmp_path, tmp_path / "out")
    assert figures(output, "as it comes")[1] < 0.9 < figures(output, "the cork's pings")[1]
    options = "--rigs", 3, "--n", 6, "--steps", 1, "--models", "focused"
    output = run("airsas/outline.py", tmp_path, tmp_path / "out", *options)
    assert figures(output, "hull of the truth")[:2] == [2.54, 0.91]
    assert figures(output, "backprojection")[4] < 10 and "focused, real-empty" in output


def test_the_bras_example(run, tmp_path):
    response = np.zeros(2205)
    response[[round(metres / 343.9 * 44_100) for metres in (5.196, 6.0)]] = 1, 0.7
    soundfile.write(tmp_path / "scene1_RIR_Rigid_LS1_MP1.wav", response, 44_100)
    assert max(figures(run("bras.py", tmp_path), "Largest error")) < 0.03


def test_the_stand_in_example(run, tmp_path):
    options = "--simulated", 32, "--days", 2, "--test-days", 1, "--steps", 2, "--workers", 1
    output = run("stand_in.py", tmp_path, *options)
    _, hidden, fitted = figures(output, "latency")
    assert fitted == pytest.approx(hidden, abs=0.01) and figures(output, "mixed")
