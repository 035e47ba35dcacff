"""The benchmark reports what it says it does. Its times are never judged here."""

import json

import numpy as np
import pytest
import trimesh

from echonlos.benchmark import STAGES, format_benchmark
from echonlos.peers import quadrature


def test_the_benchmark_gives_ratios_from_one_run_and_leaves_nothing(cli, tmp_path):
    result = cli("benchmark", "--n", 2, "--workers", 1, "--folder", tmp_path, "--json")
    report = json.loads(result.stdout)
    assert report["scans_per_second"] == pytest.approx(2 / report["seconds"])
    assert report["peak_memory_bytes"] > 0 and set(STAGES) < set(report["stage_seconds"])
    for row in report["comparisons"].values():
        assert row["ratio"] == pytest.approx(row["ours"] / row["peer"])
        assert row["work"] in format_benchmark(report)
    assert not list(tmp_path.iterdir())


def test_the_peers_quadrature_gives_a_large_ball_its_mirror_echo():
    ball, ends = trimesh.creation.icosphere(4, 0.3), np.array([[3.3, 0, 0]])
    echo = quadrature(ball, ends, ends, np.array([150.0, 160.0]), 4)
    np.testing.assert_allclose(np.abs(echo), 0.3 / (2 * 3.0 * 3.3), rtol=0.1)
