import re
import tomllib
from pathlib import Path

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from echonlos import InputError, Scene
from echonlos.simulator.emission import waveforms
from echonlos.simulator.scene_file import differences, format_scene, read_scene, scene_from_dict

FREE_FIELD = """\
[room]
size = [12.0, 12.0, 12.0]
absorption = 1.0     # energy
scattering = 0.0
occluders = []

[air]
temperature = 20.0
humidity = 50.0

[rig]
speakers = [[[2.0, 6.0, 6.0]]]
microphones = [[[2.0, 6.1, 6.0]]]
speaker_model = "ideal"
microphone_model = "ideal"

[signal]
sample_rate = 48000
recording = 0.1

[solver]
quality = "default"
"""
KEYS = [(name, key) for name, section in Scene() for key, _ in section]


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "rig.toml").write_bytes(text.encode(encoding))
        return read_scene(tmp_path / "rig.toml")

    return load


def test_a_file_states_only_what_differs(load):
    scene = load(FREE_FIELD)
    assert scene.scan_shape == (1, 1, 4800)
    assert scene.room.absorption.ceiling == 1
    assert scene.noise == Scene().noise
    assert load("") == Scene()
    assert differences(load("[room.absorption]\nfloor = 0.5"), Scene()) == ["room.absorption"]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + FREE_FIELD,
        FREE_FIELD.replace("\n", "\r\n"),
        FREE_FIELD.replace("[room]", "[Room]").replace("size", "SIZE"),
        FREE_FIELD.replace("12.0", "12").replace("48000", "48000.0"),
    ],
    ids=["byte-order mark", "CRLF", "case", "numbers"],
)
def test_a_file_as_people_save_it_gives_the_clean_result(load, text):
    assert load(text) == load(FREE_FIELD)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[rom]\nsize = [4, 4, 3]", "unknown key 'rom'. Did you mean 'room'?"),
        ("[air]\ntemprature = 3", "unknown key 'air.temprature'. Did you mean 'temperature'?"),
        ("[room]\nhumidity = 3", "belongs under [air]"),
        ("humidity = 3", "belongs under [air]"),
        ("[room.absorption]\nflor = 0.1", "'room.absorption.flor'. Did you mean 'floor'?"),
        ("[[room.occluders]]\nstart = [1, 2]\nend = [2, 2]\nhight = 1", "Did you mean 'height'?"),
        ("[[room.occluders]]\nstart = [1, 2]", "room.occluders[0]: 'end' is missing"),
        ("[room]\nabsorption = 'plasterbord'", "room.absorption: unknown material 'plasterbord'"),
        ("[room]\nsize = [6, 8]", "room.size: should have more than 2 values"),
        ("[room]\nsize = [6,5, 8,5, 2,8]", "room.size: should have at most 3 values"),
        ("[room]\nsize = [6520, 8510, 2800]", "room.size[0]: should be less than or equal to 200"),
        ("[room]\nsize = 6", "room.size: should be a list"),
        ("[air]\ntemperature =\u00a020", "no-break space"),
        ("air = 20", "air: should be a table"),
        ("[air]\ntemperature = 293", "air.temperature: should be less than or equal to 50"),
        ("[air]\ntemperature = nan", "air.temperature"),
        ("[air]\ntemperature = '20,5'", "air.temperature: should be a valid number"),
        ("[air]\ntemperature = 20,5", "write decimals with a point"),
        ("[air]\ntemperature = 20 C", "without its unit"),
        ("[air]\ntemperature = 20\nTemperature = 21", "'temperature' is given twice"),
        ("[drift]\ntemperature = true", "drift.temperature: should be a number"),
        ("[room]\nsize = [6; 8; 3]", "separate values with commas"),
        ("[noise]\nenabled = False", "lower case"),
        ('[noise]\nfile = "C:\\Users\\me\\fan.wav"', "write a path with /"),
        ("[solver]\nquality = reference", 'put text in "quotes"'),
        ("[solver]\nquality = 'referense'", "Did you mean 'reference'?"),
        ("My rig\n[air]", "a comment starts with #"),
        ("[solver]\nmax_order = 500", "solver.max_order: should be less than or equal to"),
        ("[rig]\ncentre = [9, 1]", "speaker 0 at stop 0"),
        ("[noise]\nfile = 'fan.wav'", "noise.file: there is no file"),
        ("[signal]\nwaveforms = 'rig.toml'", "signal.waveforms: cannot read"),
        ("a = " + "[" * 5000, "nested too deeply"),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_gets_one_line_that_names_the_file_and_the_cause(load, text, message):
    with pytest.raises(InputError, match=re.escape(message)) as caught:
        load(text)
    assert "rig.toml" in str(caught.value)
    assert "\n" not in str(caught.value)


def test_unreadable_files_are_named(load, tmp_path):
    with pytest.raises(InputError, match="save it as UTF-8"):
        load(FREE_FIELD, "utf-16")
    with pytest.raises(InputError, match=r"absent\.toml"):
        read_scene(tmp_path / "absent.toml")


junk = st.recursive(
    st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=5), inner),
    max_leaves=5,
)


@given(st.lists(junk, min_size=1, max_size=3))
def test_any_value_at_any_key_reads_back_equal_or_is_refused_by_name(values):
    for section, key in KEYS:
        for value in values:
            try:
                scene = scene_from_dict({section: {key: value}})
            except InputError as error:
                assert any(name in str(error) for name in (section, key, "rig"))
            else:
                if key != "file":
                    assert scene_from_dict(tomllib.loads(format_scene(scene))) == scene


def test_long_lists_and_odd_paths_read_back_equal(load, tmp_path):
    noise = tmp_path / 'bruit \\ "é\x7f".wav'
    noise.touch()
    positions = np.random.default_rng(0).uniform(1, 2, (2, 5, 3, 3)).tolist()
    scene = Scene().replace(
        rig={"speakers": positions[0], "microphones": positions[1]},
        room={"occluders": [{"start": [1, y], "end": [2, y], "height": 2} for y in (3, 4, 5)]},
        noise={"file": str(noise)},
    )
    assert load(format_scene(scene)) == scene


def test_files_are_found_beside_the_scene_file(load, tmp_path):
    sound = np.random.default_rng(0).uniform(-1, 1, (100, 8)).astype(np.float32)
    soundfile.write(tmp_path / "a.wav", sound, 48_000, "FLOAT")
    scene = load("[signal]\nwaveforms = 'a.wav'\n[noise]\nfile = 'a.wav'")
    assert np.array_equal(waveforms(scene.signal), sound.T)
    assert scene.noise.file == str(tmp_path / "a.wav")
    with pytest.raises(InputError, match=r"sampled at 48000 Hz, but signal\.sample_rate is 96000"):
        load("[signal]\nwaveforms = 'a.wav'\nsample_rate = 96000")


def test_the_scene_command_prints_the_default_scene(cli, load):
    assert load(cli("scene").stdout) == Scene()


@pytest.mark.parametrize("emission", ["simultaneous", "sequential"])
def test_the_scene_command_writes_the_exact_excitation(cli, load, tmp_path, emission):
    scene = load(f"[signal]\nemission = '{emission}'")
    arguments = "scene", tmp_path / "rig.toml", "--wav", tmp_path / "chirp.wav"
    assert cli(*arguments).exit_code == 0
    sound, rate = soundfile.read(tmp_path / "chirp.wav", always_2d=True)
    expected = np.zeros((scene.slots * 24_000, scene.slots))
    for speaker in range(scene.slots):
        expected[speaker * 24_000 :, speaker][:4800] = waveforms(scene.signal)[0]
    assert rate == 48_000
    np.testing.assert_allclose(sound, expected, atol=1e-7)
    assert "already exists" in cli(*arguments).stderr


def test_the_manual_covers_every_key():
    page = (Path(__file__).parents[2] / "docs" / "scene.md").read_text(encoding="utf-8")
    sections = {part.split("]")[0]: part for part in page.split("## [")[1:]}
    assert [(name, key) for name, key in KEYS if f"`{key}`" not in sections[name]] == []
    for name, key in KEYS:
        stated = sections[name].partition(f"| `{key}` | ")[2].partition(" |")[0]
        if stated != "unset":
            setting = tomllib.loads(f"[{name}]\n{key} = {stated.strip('`')}")
            assert Scene().replace(**setting) == Scene(), key
