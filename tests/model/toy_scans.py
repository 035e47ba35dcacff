"""Scans whose echo plainly tells where a square stands: quick to make, and quick to learn."""

import numpy as np

from echonlos import Scan

PLACES = 4


def toy_scans(scene, groups, seed=0, per_group=8, **changes):
    rng = np.random.default_rng(seed)
    pixels, samples = scene.camera.pixels, scene.signal.samples
    for group in range(groups):
        empty = rng.normal(0, 1, scene.scan_shape).astype(np.float32)
        for member in range(per_group):
            place = int(rng.integers(PLACES))
            echoes = empty + rng.normal(0, 0.01, scene.scan_shape).astype(np.float32)
            burst = np.sin(np.arange(samples // 10) * (0.5 + 0.5 * place))
            echoes[..., (place + 1) * len(burst) :][..., : len(burst)] += burst
            mask = np.zeros((pixels, pixels), bool)
            mask[pixels // 4 : pixels // 2, place * pixels // 4 : (place + 1) * pixels // 4] = True
            depth = np.where(mask, 3.2 + place / 2, 7).astype(np.float32)
            fields = {"echoes": echoes, "empty": empty, "depth": depth, "mask": mask}
            fields |= {"label": f"toy-{member % 2}", "index": group * per_group + member}
            yield Scan(**fields | {"group": group} | changes)
