"""Scenes as TOML files, and one clear message for a scene that is wrong."""

import json
import re
import tomllib
from os import PathLike
from os.path import expanduser
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from echonlos.errors import InputError, suggestion
from echonlos.simulator.scene import Occluder, Scene, Settings

MAX_WAVEFORM_SAMPLES = 10_000_000
_COMMENT_COLUMN = 32
_SYNTAX_HINTS = {
    "\u00a0": "it holds a no-break space; type a plain one",
    r"=\s*-?\d+,\d": "write decimals with a point",
    r'".*\\': "write a path with / or in 'single quotes'",
    "[\u201c\u201d\u2018\u2019]": 'use straight quotes (")',
    r"=\s*(True|False|TRUE|FALSE)\b": "write true and false in lower case",
    r"=\s*[A-Za-z]": 'put text in "quotes"',
    r"=.*\d\s*;": "separate values with commas",
    r"=\s*-?[\d.]+\s*[A-Za-z%\u00b0]": "give the number without its unit",
    r"^[^=\[]*$": "a setting reads `key = value`, and a comment starts with #",
}


def read_scene(path: str | PathLike[str]) -> Scene:
    """Read a TOML file that states what differs from the default scene.

    Files that it names are found relative to it.
    """
    path = Path(path)
    try:
        scene = scene_from_dict(_parse(path.read_text(encoding="utf-8-sig")), path.parent)
        if scene.noise.file and not Path(scene.noise.file).is_file():
            raise InputError(f"noise.file: there is no file {scene.noise.file}")
    except OSError as error:
        raise InputError(f"cannot read the scene file {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from error
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return scene


def scene_from_dict(settings: dict[str, Any], folder: str | PathLike[str] = ".") -> Scene:
    """A checked scene from settings by section. Files that they name lie relative to `folder`."""
    settings = dict(settings)
    signal, noise = settings.get("signal"), settings.get("noise")
    if isinstance(noise, dict) and isinstance(noise.get("file"), str | PathLike):
        settings["noise"] = noise | {"file": str(_located(noise["file"], folder))}
    file_rate = None
    if isinstance(signal, dict) and isinstance(signal.get("waveforms"), str | PathLike):
        channels, file_rate = _read_waveforms(_located(signal["waveforms"], folder))
        settings["signal"] = signal | {"waveforms": channels}
    try:
        scene = Scene.model_validate(settings)
    except ValidationError as error:
        raise InputError(_message(error.errors()[0], settings)) from None
    for name, section in settings.items():
        for key, value in section.items() if isinstance(section, dict) else ():
            if isinstance(value, bool) and getattr(getattr(scene, name), key) is not value:
                raise InputError(f"{name}.{key}: should be a number, not {json.dumps(value)}")
    if file_rate not in (None, scene.signal.sample_rate):
        raise InputError(
            f"signal.waveforms: the file is sampled at {file_rate} Hz, but signal.sample_rate is "
            f"{scene.signal.sample_rate}; change one of them"
        )
    return scene


def format_scene(scene: Scene) -> str:
    """Every setting as commented TOML, which `read_scene` reads back equal."""
    lines = ["# A scene for echonlos-sim. A file need only state what differs from the defaults."]
    for name, section in scene:
        lines += ["", f"[{name}]", f"# {section.__doc__.splitlines()[0]}"]
        for key, value in section:
            comment = type(section).model_fields[key].description
            if isinstance(value, Settings):
                lines.append(f"# {key}: {comment}")
                lines += [f"{key}.{part} = {_toml(item)}" for part, item in value]
                continue
            line = f"# {key} =" if value is None else f"{key} = {_toml(value)}"
            if len(line) < _COMMENT_COLUMN:
                lines.append(f"{line:{_COMMENT_COLUMN}}# {comment}")
            else:
                lines += [f"# {key}: {comment}", line]
    return "\n".join(lines) + "\n"


def differences(scene: Scene, other: Scene) -> list[str]:
    """The keys, as `section.key`, in which two scenes differ."""
    return [
        f"{name}.{key}"
        for name, section in scene
        for key, value in section
        if value != getattr(getattr(other, name), key)
    ]


def _toml(value: Any) -> str:
    if isinstance(value, Settings):
        pairs = (f"{key} = {_toml(item)}" for key, item in value if item is not None)
        return "{" + ", ".join(pairs) + "}"
    if isinstance(value, tuple):
        items = [_toml(item) for item in value]
        if len(items) > 1 and isinstance(value[0], tuple | Settings) and len("".join(items)) > 80:
            return "[\n" + "".join(f"  {item},\n".replace("\n ", "\n   ") for item in items) + "]"
        return f"[{', '.join(items)}]"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _parse(text: str) -> dict[str, Any]:
    try:
        return dict(_lower_case_keys(tomllib.loads(text)))
    except RecursionError:
        raise InputError("not a scene: its lists are nested too deeply") from None
    except tomllib.TOMLDecodeError as error:
        place = re.search(r"line (\d+)", str(error))
        line = (text.split("\n")[int(place[1]) - 1] if place else text.split("\n")[-1]).strip()
        hints = (hint for pattern, hint in _SYNTAX_HINTS.items() if re.search(pattern, line[:200]))
        hint = next(hints, "") if line else ""
        raise InputError(f"not valid TOML: {error}: {line[:80]!r}{hint and '; ' + hint}") from None


def _lower_case_keys(value: Any) -> Any:
    if isinstance(value, list):
        return [_lower_case_keys(item) for item in value]
    if not isinstance(value, dict):
        return value
    table = {}
    for key, item in value.items():
        if key.lower() in table:
            raise InputError(f"'{key.lower()}' is given twice")
        table[key.lower()] = _lower_case_keys(item)
    return table


def _located(name: str | PathLike[str], folder: str | PathLike[str]) -> Path:
    return Path(folder, expanduser(name)).absolute()


def _read_waveforms(path: Path) -> tuple[list[list[float]], int]:
    import soundfile

    if not path.is_file():
        raise InputError(f"signal.waveforms: there is no file {path}")
    try:
        with soundfile.SoundFile(path) as sound:
            if sound.frames * sound.channels > MAX_WAVEFORM_SAMPLES:
                raise InputError(
                    f"signal.waveforms: {path} is over the limit of "
                    f"{MAX_WAVEFORM_SAMPLES:,} samples"
                )
            return sound.read(always_2d=True).T.tolist(), sound.samplerate
    except soundfile.LibsndfileError as error:
        raise InputError(f"signal.waveforms: cannot read {path}: {error.error_string}") from error


def _message(error: Any, settings: dict[str, Any]) -> str:
    """One of pydantic's errors in the words of a scene file."""
    steps, value = _steps(error["loc"], settings)
    key = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps)[1:]
    match error["type"]:
        case "extra_forbidden":
            return f"unknown key '{key}'.{_nearest_key(steps)}"
        case "value_error":
            return f"{key and key + ': '}{error['ctx']['error']}"
        case "missing" if isinstance(value, dict):
            return f"{key}: '{error['loc'][-1]}' is missing"
        case "missing":
            problem = f"should have more than {len(value)} values"
        case "too_long":
            problem = f"should have at most {error['ctx']['max_length']} values"
        case "tuple_type":
            problem = "should be a list in [brackets]"
        case "model_type":
            problem = "should be a table of keys"
        case _:
            problem = error["msg"].removeprefix("Input ").split(", unable")[0]
    options = re.findall(r"'(.*?)'", error.get("ctx", {}).get("expected", ""))
    shown = repr(value) if len(repr(value)) <= 60 else repr(value)[:57] + "..."
    return f"{key}: {problem}, not {shown}.{suggestion(str(value), options)}"


def _steps(location: tuple[Any, ...], settings: Any) -> tuple[list[Any], Any]:
    """The steps of pydantic's `location` that the user wrote, and the value that they lead to."""
    steps, value = [], settings
    for step in location:
        in_list = isinstance(value, list | tuple) and step in range(len(value))
        if in_list or (isinstance(value, dict) and step in value):
            steps.append(step)
            value = value[step]
    return steps, value


def _nearest_key(steps: list[Any]) -> str:
    *parents, name = map(str, steps)
    table: Any = Scene
    for parent in parents:
        table = Occluder if parent.isdigit() else table.model_fields[parent].annotation
    homes = [section for section, settings in Scene() if name in type(settings).model_fields]
    if homes and len(parents) < 2:
        return f" It belongs under {' or '.join(f'[{home}]' for home in homes)}."
    return suggestion(name, table.model_fields) or f" The keys: {', '.join(table.model_fields)}."
