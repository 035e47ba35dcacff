import re
import runpy
import sys
from pathlib import Path

import numpy as np

from echonlos import open_dataset, render

ROOT = Path(__file__).parents[2]


def test_the_quick_start_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["quick_start.py", str(tmp_path)])
    runpy.run_path(str(ROOT / "examples" / "quick_start.py"))
    assert open_dataset(tmp_path).labels.tolist() == ["mannequin", "letter-L", "crate"] * 2
    travelled = float(re.search(r"travelled (\S+) m", capsys.readouterr().out)[1])
    by_the_wall = np.linalg.norm(np.subtract([-1.3, 1.2, 0.6], [2.0, 3.5, 0.8])) - 0.3
    assert abs(travelled - 2 * by_the_wall) < 0.6  # A bounce on the floor adds up to 0.5 m.


def test_the_manuals_h5py_recipe_reads_a_scan(tiny_scene, tmp_path, monkeypatch):
    page = (ROOT / "docs" / "datasets.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    data, names = render("letter-L", 4, "out", scene=tiny_scene), {}
    exec(re.search(r"```python\n(import json.*?)```", page, re.DOTALL)[1], names)
    assert np.array_equal(names["echoes"], data[3].echoes)
    assert names["label"] == "letter-L"
