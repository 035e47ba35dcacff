import os
import subprocess
import sys
import tomllib
from pathlib import Path

import click
import pytest

import echonlos
from echonlos.cli import main

ROOT = Path(__file__).parents[2]
COMMANDS = main.list_commands(click.Context(main))


def python(code, **options):
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, **options)
    return run.stdout + run.stderr


@pytest.mark.parametrize("name", COMMANDS)
def test_each_help_has_an_example(cli, name):
    assert f"echonlos-sim {name}" in cli(name, "--help").stdout.split("Example")[1]


def test_help_loads_no_heavy_library():
    printed = python(
        "import sys; from echonlos.cli import main; main(['--help'], standalone_mode=False)\n"
        "print({'numpy', 'pydantic', 'rich', 'torch'} & set(sys.modules))"
    )
    assert "render" in printed
    assert printed.endswith("set()\n")


def test_version_and_a_mistyped_command(cli):
    assert cli("--version").stdout == f"echonlos-sim, version {echonlos.__version__}\n"
    assert "Did you mean 'render'?" in cli("rendr").stderr


@pytest.mark.parametrize(
    ("words", "offered"), [("ren", "render"), ("render --wor", "--workers"), ("imp", "import")]
)
def test_the_shell_completes(words, offered):
    environment = os.environ | {
        "_ECHONLOS_SIM_COMPLETE": "bash_complete",
        "COMP_WORDS": f"echonlos-sim {words}",
        "COMP_CWORD": str(len(words.split())),
    }
    code = "from echonlos.cli import main; main(prog_name='echonlos-sim')"
    assert python(code, env=environment) == f"plain,{offered}\n"


def test_every_public_name_exists():
    pytest.importorskip("torch")
    assert all(callable(getattr(echonlos, name)) for name in echonlos.__all__)


def test_every_package_is_listed_for_the_wheel():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    folders = os.walk(ROOT / "src" / "echonlos", followlinks=True)
    found = [Path(folder) for folder, _, files in folders if "__init__.py" in files]
    assert sorted(".".join(path.relative_to(ROOT / "src").parts) for path in found) == listed


def test_render_needs_no_torch_and_ignores_a_users_modules(tiny_scene, tmp_path):
    (tmp_path / "tiny.toml").write_text(echonlos.format_scene(tiny_scene))
    for name in "model", "meshes", "simulator":
        (tmp_path / f"{name}.py").write_text("raise SystemExit('the wrong module')")
    printed = python(
        "import sys; from echonlos.cli import main\n"
        "job = 'render --object letter-L --n 2 --scene tiny.toml'.split()\n"
        "main(job, standalone_mode=False); main(job, standalone_mode=False)\n"
        "print('torch' in sys.modules); sys.modules['torch'] = None\n"
        "main('train out --out run'.split())",
        cwd=tmp_path,
    )
    assert "Rendered 2 scans" in printed
    assert "Nothing to render: the dataset is complete.\nFalse\n" in printed
    assert "echonlos-sim[train]" in printed
    assert "Traceback" not in printed


def test_a_kernel_runs_where_no_cache_can_be_written(tmp_path):
    (tmp_path / "__pycache__").touch()
    (tmp_path / "lone.py").write_text(
        "from echonlos.jit import kernel\n@kernel()\ndef f(): return 7"
    )
    nowhere = str(tmp_path / "__pycache__" / "nowhere")
    places = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], nowhere)
    code = "from lone import f; import echonlos.jit as jit; print(f(), jit.cache_is_empty(f))"
    assert python(code, cwd=tmp_path, env=os.environ | places) == "7 False\n"
