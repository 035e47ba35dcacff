"""The split and the order of batches."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from echonlos.model.inventory import ROW
from echonlos.model.sampling import Pool, Sampler
from echonlos.model.split import split

NONE = np.empty(0, np.uint64)


def rows(sizes, seed, recorded=False):
    """Groups of the given sizes. Every fifth is of an unseen class."""
    table = np.zeros(sum(sizes), ROW)
    table["group"] = np.repeat(np.arange(len(sizes)), sizes)
    hashes = np.random.default_rng(seed).integers(2**63, size=200, dtype=np.uint64)
    table["origin"] = hashes[np.arange(len(table)) if recorded else table["group"]]
    table["unseen"], table["recorded"] = table["group"] % 5 == 4, recorded
    return table


def divide(tables, trained=NONE):
    return split(tables, [np.ones(len(table), bool) for table in tables], trained)


sizes = st.lists(st.integers(1, 6), min_size=2, max_size=30)


@given(sizes, sizes, sizes)
def test_no_group_straddles_the_split_within_or_between_datasets(first, second, third):
    tables = [rows(first, 0), rows(second, 0), rows(third, 1, recorded=True)]
    training, validation = divide(tables)
    learned = np.concatenate([t["origin"][at] for t, at in zip(tables, training, strict=True)])
    for table, train, held in zip(tables, training, validation, strict=True):
        assert sorted([*train, *held]) == np.flatnonzero(~table["unseen"]).tolist()
        assert not np.isin(table["origin"][held], learned).any()
        assert not set(table["group"][train]) & set(table["group"][held])
    assert len(validation[2]) and len(validation[0]) + len(validation[1])


def test_a_fifth_is_held_out_and_never_what_an_earlier_run_learned():
    table = rows([4] * 50, 0)
    (training,), (validation,) = divide([table])
    assert (len(training), len(validation)) == (32 * 4, 8 * 4)
    _, (later,) = divide([table], table["origin"][validation])
    assert len(later) == 8 * 4 and not set(later) & set(validation)


@given(st.integers(2, 20), st.floats(0.02, 0.98), st.integers(1, 9))
def test_batches_keep_the_real_share_and_visit_scans_equally(size, share, real):
    scans = [np.array([(store, i) for i in range(n)]) for store, n in enumerate((23, real))]
    pools = Pool(scans[0], size * (1 - share)), Pool(scans[1], size * share)
    batches = np.array([Sampler(pools, size, 0).draw(step) for step in range(40)])
    assert np.abs(batches[..., 0].sum(axis=1) - size * share).max() <= 1
    assert abs(batches[..., 0].sum() - 40 * size * share) <= 0.51
    for store, pool in enumerate(scans):
        visits = np.bincount(batches[batches[..., 0] == store, 1], minlength=len(pool))
        assert np.ptp(visits) <= 1
