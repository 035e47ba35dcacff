"""Recordings leave as files and come back as the scans that they were."""

import os
import signal
import subprocess
import sys

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.signal import resample

import echonlos
from echonlos.errors import InputError
from echonlos.simulator.label_files import read_labels
from echonlos.simulator.recording_audio import Take
from echonlos.simulator.recording_conversion import Converter
from echonlos.simulator.recording_faults import channel_faults

FULL_SCALE = 400.0


@pytest.fixture(scope="module")
def scan(tiny_scene):
    return next(echonlos.iter_scans("letter-L", 1, scene=tiny_scene))


def write(path, sound, subtype="FLOAT", rate=16_000):
    path.parent.mkdir(parents=True, exist_ok=True)
    channels = sound.reshape(-1, sound.shape[-1]) / FULL_SCALE
    soundfile.write(path, channels.T, rate, subtype)


def write_stops(folder, echoes, suffix="wav", subtype="FLOAT"):
    for stop, sound in zip((2, 10), echoes, strict=True):
        write(folder / f"stop{stop}.{suffix}", sound, subtype)


def imported(folder, scene, out="out", **options):
    options = {"full_scale": FULL_SCALE, "align": False} | options
    return echonlos.import_recordings(folder / "in", folder / out, scene, **options)


def error(found, expected):
    """Decibels, once the offset that import removes is out of both."""
    difference = found - expected
    return 20 * np.log10(difference.std(axis=-1).max() / expected.std())


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("suffix", "subtype", "bound"),
    [
        ("wav", "FLOAT", -110),
        ("wav", "PCM_24", -90),
        ("flac", "PCM_24", -90),
        ("WAV", "PCM_16", -45),
    ],
)
def test_stop_files_and_labels_come_back(tmp_path, tiny_scene, scan, suffix, subtype, bound):
    place = tmp_path / "in" / "chaise é 01"
    write_stops(place, scan.echoes, suffix, subtype)
    write(tmp_path / "in" / f"empty.{suffix}", scan.empty, subtype)
    Image.fromarray(np.round(scan.depth * 1000).astype(np.uint16)).save(place / "depth.png")
    Image.fromarray(scan.mask).save(place / "mask.png")
    before = contents(tmp_path / "in")
    (found,) = imported(tmp_path, tiny_scene)
    assert max(error(found.echoes, scan.echoes), error(found.empty, scan.empty)) < bound
    assert np.abs(found.depth - scan.depth).max() < 5.1e-4
    assert np.array_equal(found.mask, scan.mask)
    assert (found.label, found.recorded, found.relative_depth) == ("chaise é", True, False)
    assert contents(tmp_path / "in") == before


@pytest.mark.parametrize("order", [(0, 1, 2), (0, 2, 1), (2, 0, 1)])
def test_arrays_come_back_wherever_time_lies(tmp_path, tiny_scene, scan, order):
    (tmp_path / "in").mkdir()
    whole = np.round(scan.echoes / FULL_SCALE * 2**31).astype(np.int32)
    np.save(tmp_path / "in/box.npy", whole.transpose(order))
    (found,) = imported(tmp_path, tiny_scene)
    assert error(found.echoes, scan.echoes) < -100
    assert found.empty is None
    assert not found.depth.any()


@given(
    rate=st.sampled_from([16_000, 22_050, 44_100, 96_000]),
    lead=st.integers(0, 9000),
    polarity=st.sampled_from([1, -1]),
)
def test_the_emission_is_found_at_any_rate_and_lead(tiny_scene, scan, rate, lead, polarity):
    padded = np.pad(scan.echoes[1], [(0, 0), (0, 320)])
    sound = np.pad(resample(padded, rate // 10, axis=-1), [(0, 0), (lead, 0)]) * polarity
    found = Converter(tiny_scene, [], 1.0, align=True)(Take("", np.float32(sound), rate), 1)
    # A fiftieth of a sample of delay would leave -30 dB.
    assert error(found * polarity, scan.echoes[1]) < -30


def test_alignment_keeps_the_scenes_latency(tiny_scene, scan):
    late = tiny_scene.replace(signal={"latency": 0.001})
    found = Converter(late, [], 1.0, align=True)(Take("", scan.echoes[0], 16_000), 0)
    assert error(found[:, 16:], scan.echoes[0, :, :-16]) < -30


def test_noise_is_not_taken_for_the_excitation(tiny_scene):
    scene = tiny_scene.replace(signal={"recording": 0.2, "duration": 0.1})
    noise = np.random.default_rng(0).standard_normal((2, 8000), np.float32)
    with pytest.raises(InputError, match="excitation is not heard"):
        Converter(scene, [], 1.0, align=True)(Take("", noise, 16_000), 0)


def test_calibration_files_undo_each_microphone(tmp_path, tiny_scene):
    curve = [[20.0, 0.0], [1000.0, 0.0], [3000.0, 6.0], [20_000.0, -3.0]]
    still = tiny_scene.replace(noise={"enabled": False}, drift={"enabled": False})
    coloured = still.replace(rig={"response": curve, "microphone_gains": [2.0, -2.0]})
    true, heard = (next(echonlos.iter_scans("empty", 1, scene=s)).echoes for s in (still, coloured))
    write(tmp_path / "in/box.wav", heard)
    files = [tmp_path / "1.txt", tmp_path / "2.txt"]
    for path, sensitivity in zip(files, (-38, -42), strict=True):
        path.write_text(f"*1000Hz\t{sensitivity}\n" + "".join(f"{f}\t{db}\n" for f, db in curve))
    assert error(imported(tmp_path, still, microphone_files=files)[0].echoes, true) < -40


def test_every_clipped_and_silent_channel_is_named(tmp_path, tiny_scene, scan):
    loud, dead = scan.echoes.copy(), scan.echoes.copy()
    loud[1, 0] *= 2 * FULL_SCALE / np.abs(loud[1, 0]).max()
    loud[1, 1] *= 0.5 * FULL_SCALE / np.abs(loud[1, 1]).max()
    dead[0, 1] *= 0.003
    write_stops(tmp_path / "in/a", scan.echoes)
    write_stops(tmp_path / "in/b", loud, subtype="PCM_16")
    write(tmp_path / "in/c.wav", dead)
    with pytest.raises(InputError) as refusal:
        imported(tmp_path, tiny_scene)
    assert "stop10.wav: channel 1 is clipped" in str(refusal.value)
    assert "c.wav, stop 1: channel 2 is silent" in str(refusal.value)
    assert os.listdir(tmp_path) == ["in"]
    assert len(imported(tmp_path, tiny_scene, keep_faulty=True).description["faults"]) == 2


def test_clipping_is_found_below_full_scale_but_not_in_a_clean_sweep():
    sweep = np.sin(np.linspace(0, 60, 5000) ** 2)[None]
    assert channel_faults(np.round(sweep * 3000) / 32768) == []
    assert "clipped" in channel_faults(0.3 * np.clip(sweep, -0.9, 0.9))[0]


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda at, sound: (at / "stop2.wav").unlink(), "2 channels, but .* 4 in a file"),
        (lambda at, sound: write(at / "stop3.wav", sound), "3 audio files.* 2 stops"),
        (lambda at, sound: write(at / "stop2.wav", sound[:1]), "stop2.wav has 1 channels"),
        (lambda at, sound: write(at / "stop2.wav", sound[:, :800]), "stop2.wav: it is short"),
        (lambda at, sound: write(at / "stop2.wav", sound * np.nan), "stop2.wav: it holds NaN"),
        (lambda at, sound: (at / "stop2.wav").write_text("no"), "cannot read .*stop2.wav"),
        (lambda at, sound: np.save(at / "depth.npy", np.array([{}])), "cannot read .*depth.npy"),
        (
            lambda at, sound: np.save(at / "depth.npy", np.full((9, 9), 4e3)),
            "NPY depth is in metres",
        ),
        (lambda at, sound: Image.new("L", (9, 9)).save(at / "depth.png"), "16-bit"),
        (lambda at, sound: (at / "mask.png").write_text("no"), "cannot read .*mask.png"),
    ],
)
def test_a_bad_scan_is_named_and_leaves_nothing(tmp_path, tiny_scene, scan, spoil, words):
    for name in "ab":
        write_stops(tmp_path / "in" / name, scan.echoes)
    spoil(tmp_path / "in/b", scan.echoes[0])
    with pytest.raises(InputError, match=words):
        imported(tmp_path, tiny_scene)
    assert os.listdir(tmp_path) == ["in"]


def test_the_dataset_may_not_lie_among_the_recordings(tmp_path, tiny_scene, scan):
    write(tmp_path / "in/a.wav", scan.echoes)
    with pytest.raises(InputError, match="among the recordings"):
        imported(tmp_path, tiny_scene, out="in/out")


def test_a_wide_depth_map_is_cut_to_its_middle(tmp_path, tiny_scene):
    depth = np.tile(np.arange(128) / 10, (64, 1))
    depth[:2] = np.nan
    np.save(tmp_path / "depth.npy", depth)
    found, _ = read_labels(tmp_path / "depth.npy", None, tiny_scene)
    assert not found[0].any()
    assert found[1] == pytest.approx(np.arange(33, 96, 2) / 10)


def test_the_authors_folders_are_relative_and_sequential(tmp_path, tiny_scene):
    scene = tiny_scene.replace(signal={"emission": "sequential"})
    echoes = next(echonlos.iter_scans("letter-L", 1, scene=scene)).echoes
    place = tmp_path / "in/person/0001"
    place.mkdir(parents=True)
    np.save(place / "WAVE.npy", resample(echoes, 3 * echoes.shape[-1], axis=-1).transpose(0, 2, 1))
    np.save(place / "bbox.npy", np.zeros(4))
    Image.new("RGB", (64, 36), (51, 51, 51)).save(place / "gt_depth_gray_image.png")
    with pytest.raises(InputError, match=r'"sequential" and signal\.recording = 0\.08'):
        imported(tmp_path, tiny_scene)
    (found,) = imported(tmp_path, scene, full_scale=1.0, align=True)
    assert error(found.echoes, echoes) < -30
    assert (found.label, found.relative_depth) == ("person", True)
    assert found.depth == pytest.approx(0.2)


def test_the_command_groups_the_rows_of_a_manifest(tmp_path, tiny_scene, scan, cli):
    for name, gain in ("a", 1), ("b", 2), ("c", 3), ("monday", 4), ("friday", 5):
        write(tmp_path / f"{name}.wav", scan.echoes * gain)
    (tmp_path / "rig.toml").write_text(echonlos.format_scene(tiny_scene))
    manifest = tmp_path / "scans.csv"
    manifest.write_text("audio,empty\na.wav,monday.wav\nb.wav,friday.wav\nc.wav,monday.wav\n")
    result = cli("import", manifest, "--scene", tmp_path / "rig.toml", "--out", tmp_path / "out")
    assert result.exit_code == 0, result.output
    data = echonlos.open_dataset(tmp_path / "out")
    assert (data.labels.tolist(), data.groups.tolist()) == (["a", "c", "b"], [0, 0, 1])
    assert data[2].empty.std() / data[2].echoes.std() == pytest.approx(2.5)


KILLED = """
import os, signal, sys, echonlos
def die(done, total):
    if done == 2:
        os.kill(os.getpid(), signal.SIGKILL)
scene = echonlos.Scene.from_file("rig.toml")
echonlos.import_recordings("in", "out", scene, full_scale=400.0, align=False, on_progress=die)
"""


def test_a_killed_import_leaves_no_dataset_and_runs_again(tmp_path, tiny_scene, scan):
    for name in "abc":
        write(tmp_path / f"in/{name}/box.wav", scan.echoes)
        write(tmp_path / f"in/{name}/empty.wav", scan.empty * ord(name) / 99)
    (tmp_path / "rig.toml").write_text(echonlos.format_scene(tiny_scene))
    assert (
        subprocess.run([sys.executable, "-c", KILLED], cwd=tmp_path).returncode == -signal.SIGKILL
    )
    assert not (tmp_path / "out").exists()
    undisturbed = imported(tmp_path, tiny_scene, out="other").fingerprint
    assert [imported(tmp_path, tiny_scene).fingerprint for _ in "12"] == [undisturbed] * 2
    assert sorted(os.listdir(tmp_path)) == ["in", "other", "out", "rig.toml"]
