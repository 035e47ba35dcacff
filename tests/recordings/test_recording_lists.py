"""Manifests, folders and calibration files, as people save them."""

from pathlib import Path

import numpy as np
import pytest
import soundfile

from echonlos.errors import InputError
from echonlos.simulator.microphone_files import read_microphone, relative_sensitivities
from echonlos.simulator.recording_files import audio_files, class_name
from echonlos.simulator.recording_folder import find_scans
from echonlos.simulator.recording_list import read_list

MANIFEST = "audio,empty,label,group\nday/a.wav,day/none.wav,café chair,1\nday/b.wav,,,\n"
DAYTON = "*1000Hz\t-41.5\n\t\n20.00\t-1.5\n1000.00\t0.0\n20000.00\t7.5\n"
UMIK = '"Sens Factor =-2.750dB, SERNO: 7000000"\r\n10.054\t-3.25\r\n20016.816\t-0.125\r\n'


def touch(root, *names, channels=4):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        if name.lower().endswith(".wav"):
            soundfile.write(root / name, np.zeros((4, channels)), 8000)
        else:
            (root / name).touch()


def saved(folder, text, name="file.csv"):
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder / name


@pytest.mark.parametrize(
    "text",
    [
        MANIFEST,
        "\ufeff" + MANIFEST.replace("\n", "\r\n"),
        MANIFEST.replace("\n", "\r"),
        "sep=;\n" + MANIFEST.replace(",", ";"),
        MANIFEST.replace(",", "\t"),
        MANIFEST.replace(",", " , "),
        MANIFEST.replace("/", "\\"),
        MANIFEST.replace("audio,empty", "Audio,EMPTY"),
        MANIFEST.replace("\n", ",\n,,,\n\n"),
        MANIFEST.replace(",,,", ",N/A,,"),
        MANIFEST.replace("group\n", "group,notes\n"),
        "Scans of Monday, room 2\n\n" + MANIFEST,
    ],
)
def test_a_manifest_reads_the_same_however_it_was_saved(tmp_path, text):
    touch(tmp_path, "day/a.wav", "day/b.wav", "day/none.wav")
    first, second = read_list(saved(tmp_path, text))
    assert (first.audio, first.empty) == ((tmp_path / "day/a.wav",), (tmp_path / "day/none.wav",))
    assert (first.label, first.group) == ("café chair", "1")
    assert (second.empty, second.label, second.group) == ((), "b", None)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (MANIFEST.encode("cp1252"), "UTF-8"),
        (MANIFEST.replace("audio", "sound"), "no header with 'audio'"),
        (MANIFEST.replace("empty", "emtpy"), "Did you mean 'empty'"),
        (MANIFEST.replace("empty", "empty file"), "Did you mean 'empty'"),
        (MANIFEST.replace("label", "empty"), "two 'empty' columns"),
        (MANIFEST.replace("café chair", "chair, red"), "line 2: 5 values"),
        (MANIFEST.replace("b.wav", "a.wav"), "line 3: 'day/a.wav' is listed twice"),
        (MANIFEST.replace("none", "nome"), "line 2.*Did you mean 'none.wav'"),
        (MANIFEST.replace("day/a.wav", ""), "line 2: the audio cell is blank"),
    ],
)
def test_a_doubtful_manifest_is_refused_with_the_cause(tmp_path, text, words):
    touch(tmp_path, "day/a.wav", "day/b.wav", "day/none.wav")
    with pytest.raises(InputError, match=words):
        read_list(saved(tmp_path, text))


def test_stops_are_in_natural_order_without_hidden_files_or_labels(tmp_path):
    folder = tmp_path / "scan [1]"
    touch(folder, "stop10.wav", "Stop2.WAV", "stop1.wav", "._stop1.wav", "depth.npy", "notes.txt")
    for path in folder, folder / "*top*":
        assert [file.name for file in audio_files(path)] == ["stop1.wav", "Stop2.WAV", "stop10.wav"]


@pytest.mark.parametrize(
    ("path", "label"),
    [
        ("/d/chair-03.wav", "chair"),
        ("/d/letter-L_2", "letter-L"),
        ("/d/chair/03/WAVE.npy", "chair"),
        ("/d/chair (2)/stop*.wav", "chair"),
        ("/d/Empty 2.flac", "empty"),
    ],
)
def test_a_name_gives_the_label(path, label):
    assert class_name(Path(path)) == label


def test_each_scan_takes_the_nearest_empty_scan_and_its_own_labels(tmp_path, tiny_scene):
    touch(tmp_path, "empty.wav", "box-1.wav", "box-1.depth.png", "box-2.wav", "box-2_mask.npy")
    stops = [f"day/{scan}/stop{n}.wav" for scan in ("cone", "empty-1", "empty-2") for n in (1, 2)]
    touch(tmp_path, *stops, "day/cone/Depth.png", "day/cone/mask.png", channels=2)

    def name(path):
        return path and path.relative_to(tmp_path).as_posix()

    assert [
        (e.name, e.label, len(e.audio), name(e.empty[0]), name(e.depth), name(e.mask))
        for e in find_scans(tmp_path, tiny_scene)
    ] == [
        ("box-1.wav", "box", 1, "empty.wav", "box-1.depth.png", None),
        ("box-2.wav", "box", 1, "empty.wav", None, "box-2_mask.npy"),
        ("day/empty-2", "empty", 2, "day/empty-1/stop1.wav", None, None),
        ("day/cone", "cone", 2, "day/empty-1/stop1.wav", "day/cone/Depth.png", "day/cone/mask.png"),
    ]


def test_a_lone_empty_scan_is_a_scan(tmp_path, tiny_scene):
    touch(tmp_path, "empty.wav")
    (entry,) = find_scans(tmp_path, tiny_scene)
    assert (entry.label, entry.empty) == ("empty", ())


@pytest.mark.parametrize(
    "text",
    [
        DAYTON,
        "\ufeff" + DAYTON.replace("\n", "\r\n"),
        DAYTON.replace("\t", ";").replace(".", ","),
        DAYTON.replace(".", ","),
        DAYTON.replace("\t", ","),
        DAYTON.replace("\t", ", "),
        DAYTON.replace("\t", "   ").lower(),
        DAYTON.replace("-", "\u2212"),
        DAYTON.replace("\t", ";").replace("\n", ";;\n"),
        DAYTON.replace("20.00\t-1.5", '"20,00","-1,5"'),
        DAYTON.replace("0.0\n", "0.0\t12.5\n"),
        "Microphone 3\n2026-01-05\nHz\tdB\n\n" + DAYTON,
    ],
)
def test_a_calibration_file_reads_the_same_however_it_was_saved(tmp_path, text):
    microphone = read_microphone(saved(tmp_path, text))
    assert microphone.response == ((20, -1.5), (1000, 0), (20_000, 7.5))
    assert (microphone.sensitivity, microphone.maker) == (-41.5, "Dayton")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (DAYTON.replace("1000.00", "1,000.00"), "line 4.*thousands"),
        (DAYTON.replace("1000.00", "1,000"), "line 4.*order"),
        (DAYTON.replace("1000.00", "1 000"), "line 4"),
        (DAYTON.replace("\t", ",").replace(".", ","), "line 3"),
        (DAYTON.replace("0.0\n", "n/a\n"), "line 4"),
        (DAYTON.replace("7.5", "750"), "line 5.*within 40 dB"),
        (DAYTON[: DAYTON.index("20000")], "to 10000 Hz"),
        (DAYTON.encode("utf-16"), "UTF-8"),
    ],
)
def test_a_doubtful_calibration_file_is_refused_with_the_cause(tmp_path, text, words):
    with pytest.raises(InputError, match=words):
        read_microphone(saved(tmp_path, text))


def test_sensitivities_compare_only_within_a_maker(tmp_path):
    texts = DAYTON, DAYTON.replace("41.5", "38.5"), UMIK
    microphones = [read_microphone(saved(tmp_path, text)) for text in texts]
    assert microphones[2].sensitivity == -2.75
    assert relative_sensitivities(microphones).tolist() == [-1.5, 1.5, 0]
