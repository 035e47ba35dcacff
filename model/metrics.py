"""The paper's metrics (section 4.2) and silhouette scores, for one picture at a time."""

import numpy as np
from scipy import ndimage

SSIM_WINDOW = 7
_SCALE_WEIGHTS = np.array([0.0448, 0.2856, 0.3001, 0.2363, 0.1333])
"""Wang, Simoncelli and Bovik (2003), from the finest scale to the coarsest."""


def score(
    depth: np.ndarray, mask: np.ndarray, true_depth: np.ndarray, true_mask: np.ndarray | None
) -> dict[str, float]:
    """Every metric that the label defines. `true_depth` is in metres, and 0 where undefined.

    Plain names are over the whole picture, and `silhouette_` names over the true silhouette.
    `object_rmse` is over the pixels where the two silhouettes overlap. A depth that is not
    finite counts as zero, and one that is not positive passes no threshold.
    """
    depth, defined = _finite(depth), true_depth > 0
    regions = {"": defined}
    scores = {}
    if true_mask is not None:
        scores["iou"] = iou(mask, true_mask)
        regions["silhouette_"] = defined & true_mask
        if np.any(overlap := defined & true_mask & mask):
            scores["object_rmse"] = _rms(depth[overlap] - true_depth[overlap])
    if not defined.any():
        return scores
    pyramid = _similarity_pyramid(depth * defined, true_depth * defined, float(true_depth.max()))
    for prefix, region in regions.items():
        if region.any():
            found = depth_errors(depth[region], true_depth[region]) | _similarity(pyramid, region)
            scores |= {prefix + name: value for name, value in found.items()}
    return scores


def iou(mask: np.ndarray, true_mask: np.ndarray) -> float:
    """Intersection over union; 1 when both are empty."""
    union = np.count_nonzero(mask | true_mask)
    return np.count_nonzero(mask & true_mask) / union if union else 1.0


def depth_errors(depth: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    """The paper's equations 11 to 13, over pixels whose `truth` is positive."""
    depth = _finite(depth)
    errors = {"rmse": _rms(depth - truth), "abs_rel": float(np.mean(abs(depth - truth) / truth))}
    for power in 1, 2, 3:
        within = (depth < truth * 1.25**power) & (truth < depth * 1.25**power)
        errors[f"delta{power}"] = float(within.mean())
    return errors


def relative_rmse(depth: np.ndarray, grey: np.ndarray) -> float:
    """RMSE against a histogram-equalised label from 0 to 1, once `depth` is equalised too."""
    nearness = -_finite(depth)[grey > 0]
    ordered = np.sort(nearness)
    ranks = np.searchsorted(ordered, nearness) + np.searchsorted(ordered, nearness, "right")
    return _rms(ranks / (2 * len(ranks)) - grey[grey > 0])


def _finite(depth: np.ndarray) -> np.ndarray:
    return np.where(np.isfinite(depth), depth, 0).astype(np.float64, copy=False)


def _rms(values: np.ndarray) -> float:
    return float(np.sqrt(np.mean(np.square(values))))


def _halved(pictures: np.ndarray) -> np.ndarray:
    rows = pictures[..., :-1:2, :] + pictures[..., 1::2, :]
    return (rows[..., :-1:2] + rows[..., 1::2]) / 4


def _similarity_pyramid(
    first: np.ndarray, second: np.ndarray, span: float
) -> list[tuple[np.ndarray, np.ndarray]]:
    """SSIM's luminance map and contrast-structure map at each scale that holds a window."""
    pair = np.stack([first, second]) / span
    pyramid: list[tuple[np.ndarray, np.ndarray]] = []
    while min(pair.shape[1:]) >= SSIM_WINDOW and len(pyramid) < len(_SCALE_WEIGHTS):
        moments = np.stack([*pair, pair[0] ** 2 + pair[1] ** 2, pair[0] * pair[1]])
        x, y, squares, product = ndimage.uniform_filter(moments, SSIM_WINDOW, axes=(1, 2))
        luminance = (2 * x * y + 0.01**2) / (x * x + y * y + 0.01**2)
        structure = (2 * (product - x * y) + 0.03**2) / (squares - x * x - y * y + 0.03**2)
        pyramid.append((luminance, structure))
        pair = _halved(pair)
    return pyramid


def _similarity(
    pyramid: list[tuple[np.ndarray, np.ndarray]], region: np.ndarray
) -> dict[str, float]:
    """SSIM and 1 - MS-SSIM, each map averaged over `region`. Edges are mirrored."""
    weights, factors = region.astype(np.float64), []
    for luminance, structure in pyramid:
        if weights.any():
            total = weights.sum()
            factors.append(
                (
                    np.vdot(luminance * structure, weights) / total,
                    np.vdot(structure, weights) / total,
                )
            )
        weights = _halved(weights)
    if not factors:
        return {}
    by_scale = np.maximum([*(structure for _, structure in factors[:-1]), factors[-1][0]], 0)
    powers = _SCALE_WEIGHTS[: len(factors)]
    multi_scale = np.prod(by_scale ** (powers / powers.sum()))
    return {"ssim": float(factors[0][0]), "one_minus_ms_ssim": float(1 - multi_scale)}
