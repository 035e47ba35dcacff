import json
import pickle
import shutil
import tempfile
from dataclasses import fields, replace
from pathlib import Path

import h5py
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from echonlos import InputError, Scan, open_dataset, write_dataset
from echonlos.simulator.dataset import verify_dataset
from echonlos.simulator.quantisation import largest_step


def made_up(scene, count, *, group_size=16, loudness=0.01, seed=0, **changes):
    rng = np.random.default_rng(seed)
    pixels = (scene.camera.pixels,) * 2
    for index in range(count):
        if index % group_size == 0:
            empty = rng.standard_normal(scene.scan_shape, np.float32)
        echoes = empty + loudness * rng.standard_normal(scene.scan_shape, np.float32)
        images = rng.random(pixels, np.float32), rng.random(pixels) < 0.1
        label, group = f"chaise é {index % 3}", index // group_size
        yield replace(
            Scan(echoes, empty, *images, label, index, group, rng.random((4, 4))), **changes
        )


def assert_same(scan, original, tolerance=0.0):
    np.testing.assert_allclose(scan.echoes, original.echoes, rtol=0, atol=tolerance)
    assert scan.echoes.dtype == np.float32
    for field in fields(Scan)[1:]:
        np.testing.assert_equal(getattr(scan, field.name), getattr(original, field.name))


@given(st.integers(1, 40), st.integers(1, 20), st.floats(-30, 30), st.booleans())
def test_scans_read_back_within_half_a_step(tiny_scene, count, group_size, exponent, unseen):
    loudness = 10 ** (exponent / 5)
    scans = list(
        made_up(tiny_scene, count, group_size=group_size, loudness=loudness, unseen=unseen)
    )
    with tempfile.TemporaryDirectory() as folder:
        data = write_dataset(folder, tiny_scene, scans, {"source": "made up"})
        assert (data.scene, data.description) == (tiny_scene, {"source": "made up"})
        assert data.groups.tolist() == [scan.group for scan in scans]
        assert data.labels.tolist() == [scan.label for scan in scans]
        for scan, original in zip(data, scans, strict=True):
            assert_same(scan, original, largest_step(tiny_scene) / 2 + 1e-6)


@pytest.mark.parametrize("changes", [{"empty": None, "pose": None}, {"recorded": True}])
def test_scans_with_unknown_noise_or_no_empty_scan_are_exact(tiny_scene, tmp_path, changes):
    scans = list(made_up(tiny_scene, 3, **changes))
    for scan, original in zip(write_dataset(tmp_path, tiny_scene, scans), scans, strict=True):
        assert_same(scan, original)


def test_plain_h5py_reads_a_shard(tiny_scene, tmp_path):
    data = write_dataset(tmp_path, tiny_scene, made_up(tiny_scene, 3), {"seed": 7})
    with h5py.File(tmp_path / "shard-00000.h5") as file:
        echoes = file["empty"][()] + file["scale"][2][..., None] * file["difference/2"][()]
        origin = json.loads(file["origin"][0])
        assert file.attrs["format_version"] == 1
        assert "Pa" in json.loads(file.attrs["units"])["empty"]
        assert np.array_equal(file["scans"]["pose"][2], data[2].pose)
        assert np.array_equal(file["depth"][2], data.label_images(-1)[0])
    assert np.array_equal(echoes, data[2].echoes)
    assert origin["description"]["seed"] == data.seed == 7
    assert origin["scene"]["rig"]["stops"] == 2


def test_a_dataset_is_a_sequence_that_pickles_without_its_audio(tiny_scene, tmp_path):
    data = write_dataset(tmp_path, tiny_scene, made_up(tiny_scene, 17))
    size = len(pickle.dumps(data))
    assert data[-1].index == data[np.int64(16)].index == 16
    assert len(pickle.dumps(data)) < size + 1000
    assert_same(pickle.loads(pickle.dumps(data))[5], data[5])
    with pytest.raises(IndexError, match="0 to 16"):
        data[17]
    with pytest.raises(ValueError, match="read-only"):
        data[0].empty[0] = 0  # It would change every other scan of the group.


@pytest.mark.parametrize("field", ["echoes", "empty", "depth"])
@pytest.mark.parametrize("value", [np.nan, -np.nan, np.inf, -np.inf])
def test_one_bad_number_is_refused_and_leaves_nothing(tiny_scene, tmp_path, field, value):
    scans = list(made_up(tiny_scene, 17))
    getattr(scans[16], field).flat[-1] = value
    with pytest.raises(InputError, match=f"scan 16 .* {field} holds NaN or infinity"):
        write_dataset(tmp_path / "out", tiny_scene, scans)
    assert list(tmp_path.iterdir()) == []


def test_wrong_shapes_and_no_scans_are_refused(tiny_scene, tmp_path):
    with pytest.raises(InputError, match=r"echoes has shape \(3,\)"):
        write_dataset(tmp_path, tiny_scene, made_up(tiny_scene, 1, echoes=np.zeros(3)))
    with pytest.raises(InputError, match="no scans"):
        write_dataset(tmp_path, tiny_scene, [])


def test_only_the_same_data_may_be_written_again(tiny_scene, tmp_path):
    first = write_dataset(tmp_path / "out", tiny_scene, made_up(tiny_scene, 2)).fingerprint
    assert write_dataset(tmp_path / "out", tiny_scene, made_up(tiny_scene, 2)).fingerprint == first
    for out in tmp_path / "out", tmp_path, tmp_path / "out" / "dataset.json":
        with pytest.raises(InputError, match="already holds other data"):
            write_dataset(out, tiny_scene, made_up(tiny_scene, 2, seed=1))
    assert open_dataset(tmp_path / "out").fingerprint == first


@pytest.fixture(scope="module")
def sound(tiny_scene, tmp_path_factory):
    scene = tiny_scene.replace(signal={"recording": 0.005}, camera={"pixels": 8})
    return write_dataset(tmp_path_factory.mktemp("sound"), scene, made_up(scene, 4, group_size=2))


@settings(max_examples=150)
@given(st.randoms(use_true_random=True), st.booleans())
def test_damage_anywhere_is_named_or_harmless(sound, random, cut_short):
    with tempfile.TemporaryDirectory() as folder:
        shard = Path(shutil.copytree(sound.path, folder, dirs_exist_ok=True)) / "shard-00001.h5"
        content = bytearray(shard.read_bytes())
        place = random.randrange(len(content))
        content[place] ^= 1 << random.randrange(8)
        shard.write_bytes(content[:place] if cut_short else content)
        try:
            scans = list(open_dataset(folder))
        except InputError as error:
            assert "shard-00001.h5 is damaged" in str(error)
            with pytest.raises(InputError, match="1 of 2 shards"):
                verify_dataset(folder)
        else:
            for scan, original in zip(scans, sound, strict=True):
                assert_same(scan, original)


def test_info_describes_and_verifies(cli, sound, tmp_path):
    shutil.copytree(sound.path, tmp_path, dirs_exist_ok=True)
    assert "4 simulated" in cli("info", tmp_path).stdout
    facts = json.loads(cli("info", tmp_path, "--json", "--verify").stdout)
    assert facts["classes"] == {"chaise é 0": 2, "chaise é 1": 1, "chaise é 2": 1}
    with h5py.File(tmp_path / "shard-00000.h5", "r+") as file:
        file["difference/1"][0, 0, 0] ^= 1
    assert cli("info", tmp_path).exit_code == 0
    assert "shard-00000.h5 is damaged" in cli("info", tmp_path, "--verify").stderr
    shutil.copy(tmp_path / "shard-00001.h5", tmp_path / "shard-00000.h5")
    assert "is really shard 1" in cli("info", tmp_path).stderr
    (tmp_path / "shard-00000.h5").unlink()
    assert "lacks 1 of its 2 shards" in cli("info", tmp_path).stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [('{"format_version": 2}', "upgrade"), ("[]", "damaged"), ("", "damaged"), (None, "has no")],
)
def test_what_is_no_dataset_is_named(tmp_path, text, message):
    if text is not None:
        (tmp_path / "dataset.json").write_text(text)
    with pytest.raises(InputError, match=message):
        open_dataset(tmp_path)
