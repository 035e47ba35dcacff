"""Input past a stated limit is refused before any work, even with little memory and time."""

import resource
import subprocess
import sys

import pytest

CASES = {
    "pairs": ("[rig]\nstops = 4000\nspeaker_count = 100\nmicrophone_count = 100", "32,768 pairs"),
    "length": ("[signal]\nrecording = 3600", "signal.recording"),
    "samples": ("[signal]\nrecording = 10\nsample_rate = 384000", "200,000,000"),
    "order": ("[solver]\nmax_order = 500", "solver.max_order"),
    "faces": ("", "2,000,000 faces"),
}


def confine():
    resource.setrlimit(resource.RLIMIT_DATA, (1_500_000_000,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (30, 30))


@pytest.mark.parametrize("case", CASES)
def test_too_much_is_refused_by_name(case, tmp_path):
    scene, cause = CASES[case]
    (tmp_path / "scene.toml").write_text(scene)
    (tmp_path / "big.ply").write_text("ply\nformat ascii 1.0\nelement face 900000000\nend_header\n")
    command = [
        "-m",
        "echonlos",
        "render",
        "--object",
        "big.ply",
        "--n",
        "1",
        "--scene",
        "scene.toml",
    ]
    result = subprocess.run(
        [sys.executable, *command], cwd=tmp_path, capture_output=True, text=True, preexec_fn=confine
    )
    assert result.returncode == 1 and cause in result.stderr and "Traceback" not in result.stderr
    assert not (tmp_path / "out").exists()
