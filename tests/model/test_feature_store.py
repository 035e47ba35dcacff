"""Feature folders and the cache."""

from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
from toy_scans import toy_scans

from echonlos import InputError, write_dataset
from echonlos.model import spectrogram
from echonlos.model.feature_cache import features_of
from echonlos.model.feature_store import FeatureStore, write_features
from echonlos.model.registry import design_of
from echonlos.model.sources import design_for


@pytest.fixture
def design(tiny_scene):
    return design_of("hierarchical", tiny_scene)


@pytest.fixture
def data(tiny_scene, tmp_path):
    return write_dataset(tmp_path / "data", tiny_scene, toy_scans(tiny_scene, 1))


def test_features_are_made_once_and_kept_outside_the_dataset(design, data):
    before, made = sorted(data.path.iterdir()), []
    for each in design, replace(design, name="plain-cnn"):
        batch = features_of(each, data, lambda *state: made.append(state)).read([5, 2])
    assert len(made) == len(data) and sorted(data.path.iterdir()) == before
    expected = design.features(data[5].echoes, data[5].empty)["levels"]
    np.testing.assert_array_equal(batch["levels"][0], expected)
    np.testing.assert_array_equal(batch["depth"][1], data[2].depth)


def test_changed_code_is_never_served_old_features(design, data, tmp_path, monkeypatch):
    old = features_of(design, data).read([3])["levels"]
    kept = write_features(tmp_path / "features", design, data)
    monkeypatch.setattr(spectrogram, "FLOOR", spectrogram.FLOOR - 5)
    assert np.median(features_of(design, data).read([3])["levels"] - old) == 10
    with pytest.raises(InputError, match="write them again"):
        design_for(design, kept)
    with pytest.raises(InputError, match="holds other features"):
        write_features(kept.path, design, data)


def test_other_scans_at_the_same_path_get_their_own_features(design, data, tiny_scene):
    old = features_of(design, data).read([7])["levels"]
    scans = [*islice(data, 7), next(toy_scans(tiny_scene, 1, seed=1))]
    data.path.rename(data.path.with_name("gone"))
    new = features_of(design, write_dataset(data.path, tiny_scene, scans)).read([7])["levels"]
    assert not np.array_equal(old, new)


def test_a_torn_write_is_resumed_and_a_flipped_byte_is_found(design, data):
    store = features_of(design, data)
    records = store.path / "records.bin"
    whole = records.read_bytes()
    records.write_bytes(whole[: len(whole) // 3])
    assert len(FeatureStore(store.path)) == 2
    assert len(features_of(design, data)) == 8 and records.read_bytes() == whole
    records.write_bytes(whole[:-9] + bytes([whole[-9] ^ 1]) + whole[-8:])
    with pytest.raises(InputError, match=r"scan 7 in .* is damaged"):
        store.read([7])


def test_features_are_not_written_into_a_dataset(design, data):
    with pytest.raises(InputError, match="already holds other files"):
        write_features(data.path, design, data)


def test_relative_labels_never_reach_a_loss_in_metres(design, tiny_scene, tmp_path):
    grey = np.full((32, 32), 0.5, np.float32)
    changes = {"depth": grey, "mask": grey < 0, "recorded": True, "relative_depth": True}
    batch = write_features(tmp_path, design, toy_scans(tiny_scene, 1, **changes)).read([0])
    assert (batch["grey"] == 0.5).all() and not batch["depth"].any() and not batch["has_mask"].any()
