import re
import runpy
import sys

import numpy as np
from scripts import ROOT

from echonlos import open_dataset, render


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


def test_the_python_in_the_readme_and_the_conventions_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for page in "README.md", "docs/conventions.md":
        exec(
            re.search(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)[1], names
        )
    assert np.mean(names["guess"].mask == names["scan"].mask) > 0.99 and names["guess"].mask.any()
    assert names["echo"].shape == (8, 8, 8, 4800) and names["echo"].any()


def test_the_comparison_example_draws_its_picture(tmp_path, monkeypatch):
    arguments = ["compare.py", str(ROOT / "model" / "weights"), str(tmp_path / "a.png")]
    monkeypatch.setattr(sys, "argv", arguments)
    runpy.run_path(str(ROOT / "examples" / "compare.py"))
    assert (tmp_path / "a.png").stat().st_size > 50_000


def test_every_link_in_the_manual_leads_to_a_file():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
