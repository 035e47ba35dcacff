"""Metrics against hand-worked cases and independent implementations."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, stats
from skimage.metrics import structural_similarity

from echonlos.model import losses, metrics


def pictures(seed, side=128):
    rng = np.random.default_rng(seed)
    truth = 5 + 4 * ndimage.gaussian_filter(rng.normal(size=(side, side)), 3)
    return truth + 2 * ndimage.gaussian_filter(rng.normal(size=(side, side)), 2), truth


def test_a_hand_worked_picture():
    truth = np.array([[2.0, 4.0, 0.0], [5.0, 1.0, 0.0]])
    depth = np.array([[2.4, 3.0, 9.0], [9.0, 3.0, 9.0]])
    true_mask = np.array([[1, 1, 0], [0, 0, 0]], bool)
    mask = np.array([[0, 1, 1], [1, 0, 0]], bool)
    found = metrics.score(depth, mask, truth, true_mask)
    # Errors 0.4, 1, 4 and 2; ratios 1.2, 1.33, 1.8 and 3. The last column has no label.
    assert found == pytest.approx(
        {
            "iou": 1 / 4,
            "object_rmse": 1,
            "rmse": 2.3,
            "abs_rel": (0.2 + 0.25 + 0.8 + 2) / 4,
            "delta1": 1 / 4,
            "delta2": 2 / 4,
            "delta3": 3 / 4,
            "silhouette_rmse": 0.58**0.5,
            "silhouette_abs_rel": 0.225,
            "silhouette_delta1": 1 / 2,
            "silhouette_delta2": 1,
            "silhouette_delta3": 1,
        }
    )


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf, -5.0, 0.0])
def test_impossible_depths_score_badly(bad):
    truth, mask = np.full((16, 16), 5.0), np.ones((16, 16), bool)
    found = metrics.score(np.full((16, 16), bad), mask, truth, mask)
    assert np.isfinite(list(found.values())).all()
    assert found["delta3"] == 0 and found["rmse"] >= 5 and found["ssim"] < 0.01
    assert found["one_minus_ms_ssim"] > 0.9


def test_only_what_the_label_defines_is_scored():
    nothing, ones = np.zeros((8, 8), bool), np.ones((8, 8))
    assert metrics.score(ones, nothing, 0 * ones, None) == {}
    assert metrics.score(ones, nothing, 0 * ones, nothing) == {"iou": 1}
    assert "object_rmse" not in metrics.score(ones, nothing, ones, ~nothing)


@given(st.integers(0, 99), st.integers(12, 70))
def test_ssim_agrees_with_scikit_image(seed, side):
    depth, truth = pictures(seed, side)
    inner = np.pad(np.ones((side - 6, side - 6), bool), 3)
    expected, by_pixel = structural_similarity(
        depth, truth, win_size=7, data_range=truth.max(), use_sample_covariance=False, full=True
    )
    found = metrics.score(depth, inner, truth, inner)
    assert found["silhouette_ssim"] == pytest.approx(expected, abs=1e-9)
    assert found["ssim"] == pytest.approx(by_pixel.mean(), abs=1e-9)


def test_ms_ssim_is_the_weighted_product_over_five_scales():
    depth, truth = pictures(1)
    found = metrics.score(depth, truth > 0, truth, None)["one_minus_ms_ssim"]
    options = {"data_range": truth.max(), "use_sample_covariance": False, "full": True}
    product = 1
    for scale, weight in enumerate([0.0448, 0.2856, 0.3001, 0.2363, 0.1333]):
        # A huge K1 makes the luminance factor one, as it is at all scales but the last.
        _, by_pixel = structural_similarity(depth, truth, K1=1e6 if scale < 4 else 0.01, **options)
        product *= by_pixel.mean() ** weight
        depth, truth = (a.reshape(len(a) // 2, 2, -1, 2).mean((1, 3)) for a in (depth, truth))
    assert 0.02 < found == pytest.approx(1 - product, abs=1e-4)


@given(st.floats(0.1, 10), st.floats(0, 10))
def test_relative_labels_say_nothing_about_metres(scale, offset):
    _, depth = pictures(2, 24)
    grey = stats.rankdata(-depth).reshape(depth.shape) / depth.size
    assert metrics.relative_rmse(scale * depth + offset, grey) < 0.002
    assert metrics.relative_rmse(-depth, grey) == pytest.approx(3**-0.5, abs=0.01)
    assert metrics.relative_rmse(0 * depth + offset, grey) == pytest.approx(12**-0.5, abs=0.01)
    loss = losses.relative_loss(
        torch.tensor(scale * depth + offset)[None], torch.tensor(grey)[None]
    )
    assert loss.item() == pytest.approx(1 + np.corrcoef(depth.ravel(), grey.ravel())[0, 1])
