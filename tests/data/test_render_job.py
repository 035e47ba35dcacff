import shutil
import threading
from collections import Counter
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st

from echonlos import InputError, iter_scans, render, write_dataset
from echonlos.meshes.catalogue import ObjectClass
from echonlos.simulator import folders
from echonlos.simulator.plan import Plan, make_plan


def contents(folder):
    return {path.name: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.iterdir()}


@pytest.fixture(scope="module")
def job(tiny_scene):
    objects = ["letter-L", "empty"]
    return {"objects": objects, "unseen": "letter-O", "n": 36, "scene": tiny_scene, "seed": 3}


@pytest.fixture(scope="module")
def finished(job, tmp_path_factory):
    return render(**job, out=tmp_path_factory.mktemp("finished"), workers=1)


@pytest.fixture
def copy(finished, tmp_path):
    return shutil.copytree(finished.path, tmp_path / "copy")


def test_classes_take_turns_and_unseen_ones_have_their_own_groups(finished):
    assert finished.labels.tolist() == ["letter-L", "empty"] * 16 + ["letter-O"] * 4
    assert finished.unseen.tolist() == [False] * 32 + [True] * 4
    assert finished.groups.tolist() == [index // 16 for index in range(36)]
    assert finished[0].mask.any()
    assert not finished[1].mask.any()


@given(st.integers(0, 20), st.integers(1, 20))
def test_every_class_gets_an_equal_share(tiny_scene, seen, unseen):
    classes = tuple(ObjectClass(str(name), None) for name in range(seen + unseen))
    plan = Plan(tiny_scene, classes[:seen], classes[seen:], 32 * len(classes), 0)
    groups = [plan.objects(group) for group in range(plan.groups)]
    counts = Counter((int(item.name), held_out) for items, held_out in groups for item in items)
    assert counts == {(name, name >= seen): 32 for name in range(len(classes))}


def test_the_paper_preset_has_16_classes_of_336_scans():
    plan = make_plan(None, None, preset="paper")
    groups = [plan.objects(group) for group in range(plan.groups)]
    counts = Counter((item.name, unseen) for items, unseen in groups for item in items)
    assert list(counts.values()) == [336] * 16
    assert sum(unseen for _, unseen in counts) == 5
    assert {("letter-O", True), *((f"letter-{name}", False) for name in "LNS")} <= set(counts)


def test_a_stream_gives_the_same_scans_whatever_its_length(job, finished):
    scans = list(iter_scans(**job | {"n": 34}, start=30))
    assert [scan.index for scan in scans] == [30, 31, 32, 33]
    for scan in scans:
        stored = finished[scan.index]
        np.testing.assert_allclose(stored.echoes, scan.echoes, rtol=0, atol=2e-5)
        assert (stored.label, stored.unseen) == (scan.label, scan.unseen)


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"noise": {"ambient": -100, "hum": -100, "transient_rate": 0}},
        {"noise": {"ambient": -100, "hum": -100, "transient_rate": 0, "microphone": 0}},
        {"noise": {"ambient": -100}, "signal": {"level": 100}, "drift": {"gain": 3}},
    ],
    ids=["default", "self-noise only", "quiet microphones", "loud"],
)
def test_storage_error_is_10_db_under_the_noise_in_every_octave(tiny_scene, tmp_path, changes):
    scene = tiny_scene.replace(**changes)
    stored = render("letter-L", 2, tmp_path, scene=scene)
    exact = list(iter_scans("letter-L", 2, scene=scene))
    errors = [a.echoes - b.echoes for a, b in zip(stored, exact, strict=True)]
    silent = iter_scans("empty", 2, scene=scene.replace(signal={"level": -50}))
    power = [
        np.mean(np.abs(np.fft.rfft(np.array(sound) * np.hanning(1280))) ** 2, axis=(0, 1, 2))
        for sound in (errors, [scan.echoes for scan in silent])
    ]
    for low, high in pairwise(5 * 2 ** np.arange(8)):
        assert power[0][low:high].sum() < power[1][low:high].sum() / 10


def test_a_default_scan_takes_at_most_3_5_mb(tmp_path):
    render("mannequin", 4, tmp_path)
    empty = 4 * 8 * 8 * 24_000
    each = ((tmp_path / "shard-00000.h5").stat().st_size - empty) / 4
    assert 3.0e9 < 1000 * each + 63 * empty <= 3.5e9


def test_workers_and_lambdas_give_the_same_data(tiny_scene, tmp_path):
    job = {"objects": lambda rng: trimesh.creation.box(rng.uniform(0.3, 0.4, 3)), "n": 33}
    one, two = (
        render(**job, out=tmp_path / str(count), scene=tiny_scene, workers=count)
        for count in (1, 2)
    )
    assert one.fingerprint == two.fingerprint


def test_the_same_job_renders_only_what_is_missing_or_damaged(job, finished, copy):
    kept = contents(copy)["shard-00001.h5"]
    damaged = bytearray((copy / "shard-00000.h5").read_bytes())
    damaged[len(damaged) // 2] ^= 1
    (copy / "shard-00000.h5").write_bytes(damaged)
    (copy / "shard-00002.h5").rename(copy / ".shard-00002.h5.left.partial")
    (copy / "dataset.json").write_text("{")
    steps = []
    data = render(**job, out=copy, workers=1, on_progress=lambda *step: steps.append(step))
    assert steps == [(16, 36), (32, 36), (36, 36)]
    assert data.fingerprint == finished.fingerprint
    assert contents(copy)["shard-00001.h5"] == kept
    assert contents(copy).keys() == contents(finished.path).keys()


@pytest.mark.parametrize("change", [{"seed": 4}, {"n": 37}, {"objects": "letter-N"}, {}])
def test_a_different_job_is_refused_and_changes_nothing(job, copy, change):
    before, warmer = contents(copy), job["scene"].replace(air={"temperature": 21})
    with pytest.raises(InputError, match=f"differs in {next(iter(change), 'air.temperature')}"):
        render(**job | (change or {"scene": warmer}), out=copy, workers=1)
    assert contents(copy) == before


def test_other_files_are_never_written_over(job, copy, tmp_path):
    with pytest.raises(InputError, match="will not write over"):
        render(**job, out=tmp_path, workers=1)
    other = render(**job | {"n": 1}, out=tmp_path / "other")
    shutil.copy(other.path / "shard-00000.h5", copy)
    with pytest.raises(InputError, match="belongs to another dataset"):
        render(**job, out=copy, workers=1)


def test_two_jobs_cannot_share_a_folder(job, copy):
    with folders.locked(copy), pytest.raises(InputError, match="another job is writing"):
        render(**job, out=copy, workers=1)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"n": 5_000_000, "scene": None}, "GB are free"),
        ({"n": 0}, "n must be a whole number"),
        ({"n": 2.5}, "n must be a whole number"),
        ({"n": None}, "number of scans"),
        ({"seed": -1}, "seed must be"),
        ({"objects": "manequin"}, "Did you mean 'mannequin'"),
        ({"objects": "letter-O"}, "both a trained and an unseen class"),
        ({"objects": None, "unseen": None}, "name an object"),
        ({"preset": "papr"}, "Did you mean 'paper'"),
        ({"cluster": "localhost:1"}, "not both"),
    ],
)
def test_a_job_that_cannot_start_leaves_nothing(job, tmp_path, change, message):
    with pytest.raises(InputError, match=message):
        render(**job | change, out=tmp_path / "out", workers=1)
    assert list(tmp_path.iterdir()) == []


def test_a_function_that_cannot_be_sent_to_workers_is_explained(job, tmp_path):
    lock = threading.Lock()

    def guarded(rng):
        with lock:
            return trimesh.creation.box([0.3, 0.3, 0.3])

    with pytest.raises(InputError, match="workers=1"):
        render(**job | {"objects": guarded}, out=tmp_path, workers=2)


def test_echoes_are_added_to_recorded_empty_scans(finished, tmp_path):
    rooms = [replace(finished[index], empty=None, recorded=True) for index in (1, 3)]
    recorded = write_dataset(tmp_path / "rooms", finished.scene, [*rooms, rooms[0]])
    assert recorded.empty_recordings() == [(0, "echoes"), (1, "echoes")]
    data = render(["empty", "letter-L"], 2, tmp_path / "out", background=recorded.path)
    assert data.scene == finished.scene
    assert not data.recorded.any()
    np.testing.assert_array_equal(data[0].echoes, rooms[0].echoes)
    np.testing.assert_array_equal(data[0].empty, rooms[1].echoes)
    assert 0 < np.std(data[1].echoes - rooms[0].echoes) < np.std(rooms[0].echoes) / 10
    longer = finished.scene.replace(signal={"recording": 0.1})
    with pytest.raises(InputError, match=r"\(2, 2, 1280\), and the scene \(2, 2, 1600\)"):
        iter_scans("letter-L", 1, scene=longer, background=recorded)
