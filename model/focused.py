"""The focused model: backprojection gathers the evidence, and a network completes the shape."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from echonlos.model.design import Batch, Design, Features, Output
from echonlos.model.focused_network import FocusedNetwork
from echonlos.model.framing import Layout, depth_per_distance, is_symmetric, layout_of
from echonlos.model.losses import masked_mean, silhouette_loss
from echonlos.model.muon import Muon
from echonlos.model.pulses import seconds_read
from echonlos.model.volume import Volume, focus, lags_read
from echonlos.simulator.camera import room_depth
from echonlos.simulator.scan import Scan

_WIDTHS = {"small": 32, "paper": 64}
_INPUTS = ("volume", "levels", "frame")
_WINDOWS = 4
_ANY_WINDOW = 0.2
"""The share of training scans that come in a window drawn at random, which is mostly wrong."""
_WARM_UP, _COOL_DOWN = 0.03, 0.7


@dataclass(frozen=True)
class Focused(Design):
    """Its features are the same for a scan at any gain, so recordings need no level calibration."""

    batch_size: ClassVar[int] = 16
    epochs: ClassVar[int] = 12
    gradient_limit: ClassVar[float | None] = 2.0

    @cached_property
    def layout(self) -> Layout:
        """The window and grid for this scene."""
        return layout_of(self.scene)

    @property
    def feature_key(self) -> str:
        return f"{self.name}-{'subtracted' if self.subtract else 'raw'}"

    @property
    def seconds(self) -> float:
        return seconds_read(self.scene.signal, lags_read(self.scene))

    def features(self, echoes: np.ndarray, empty: np.ndarray | None) -> Features:
        """For each window: `volume` (columns, slices, rows, channels), `levels` and `frame`.

        A channel is the root of an envelope over its own peak: of each view in each band, and of
        the straight view in all bands together.
        """
        empty = empty if self.subtract else None
        volumes = focus(self.scene, echoes, empty, _WINDOWS)
        windows = [self._window(volume, empty is not None) for volume in volumes]
        return {name: np.stack([window[name] for window in windows]) for name in _INPUTS}

    def training_extras(self, scan: Scan, features: Features) -> Features:
        """`held`: the share of the object's pixels that each window holds."""
        rows, columns = np.nonzero(scan.mask)
        across, down = self.layout.slopes[columns], self.layout.slopes[rows]
        bearing, distance, half_width, half_height = features["frame"].T[..., None]
        inside = (np.abs(across - bearing) <= half_width) & (np.abs(down) <= half_height)
        if not scan.relative_depth:
            depth = scan.depth[scan.mask]
            offsets = depth / depth_per_distance(across, bearing) - distance
            inside &= (np.abs(offsets) <= self.layout.size[0] / 2) | (depth == 0)
        return {"held": (inside.sum(axis=1) / max(len(rows), 1)).astype(np.float32)}

    def _window(self, volume: Volume, has_empty: bool) -> Features:
        images = volume.images
        envelopes = np.abs(np.concatenate([images[0].sum(0, keepdims=True), *images]))
        peaks = envelopes.max(axis=(1, 2, 3)) + np.float32(1e-30)
        shares = [*(peaks[1:] / peaks[0]), envelopes[0].mean() / peaks[0] * 10]
        envelopes *= (255.0**2 / peaks)[:, None, None, None]
        channels = np.sqrt(envelopes, out=envelopes)
        if not self.layout.overhead:
            turn = np.exp(1j * (2 * np.angle(images[0, 1]) - np.angle(images[0, 2])))
            signed = (
                np.stack([turn.real, turn.imag]) * np.minimum(channels[2], channels[3]) / 2 + 127.5
            )
            channels = np.concatenate([channels, signed])
            shares += [peaks[0] / (volume.room_level + 1e-30) / 100, 1.0 if has_empty else 0.1]
        levels = np.log10(
            np.clip([*shares, self.layout.reach[1] / volume.frame.distance], 1e-3, 1e3)
        )
        return {
            "volume": np.ascontiguousarray(
                np.rint(channels).astype(np.uint8).transpose(3, 1, 2, 0)
            ),
            "levels": 2 * levels.astype(np.float32),
            "frame": np.array(volume.frame, np.float32),
        }

    def network(self) -> nn.Module:
        envelopes = self.layout.array.views * len(self.layout.bands) + 1
        extra = 0 if self.layout.overhead else 2
        room = torch.tensor(room_depth(self.scene))
        return FocusedNetwork(
            self.layout, room, envelopes + extra, envelopes + extra + 1, _WIDTHS[self.size]
        )

    def augment(self, batch: Batch) -> Batch:
        """Takes one window of each scan, and mirrors in the ways that leave the rig as it is."""
        count, windows = batch["held"].shape
        held = batch["held"].cpu()
        best = (held >= held.amax(1, keepdim=True) - 0.03).byte().argmax(1)
        chosen = best.where(torch.rand(count) > _ANY_WINDOW, torch.randint(windows, (count,)))
        batch = batch | {name: batch[name][torch.arange(count), chosen, None] for name in _INPUTS}
        # A window at the wrong range has nothing to draw, whatever lies before or behind it.
        wrong = held[torch.arange(count), chosen] < 0.1
        batch["mask"] = batch["mask"] & ~wrong.to(batch["mask"].device)[:, None, None]

        labels, (_, rows, columns) = ("depth", "mask", "grey"), self.layout.shape
        turns = rows == columns and is_symmetric(self.layout, diagonal=True)
        for _ in range(1 + turns):
            if torch.rand(()) >= 0.5 and is_symmetric(self.layout):
                frame = batch["frame"] * batch["frame"].new_tensor([-1, 1, 1, 1])
                batch = batch | {name: batch[name].flip(-1) for name in labels}
                batch |= {"volume": batch["volume"].flip(2), "frame": frame}
            if turns and torch.rand(()) >= 0.5:
                batch = batch | {name: batch[name].mT for name in labels}
                batch["volume"] = batch["volume"].transpose(2, 4).contiguous()
        return batch

    def loss(self, output: Output, batch: Batch) -> dict[str, Tensor]:
        spacing = self.layout.spacing
        known = batch["mask"] & (batch["depth"] > 0) & output["inside"]
        error = nn.functional.smooth_l1_loss(
            output["surface"] / spacing, batch["depth"] / spacing, reduction="none", beta=2.0
        )
        entropy = nn.functional.binary_cross_entropy_with_logits(
            output["mask"], batch["mask"].float(), reduction="none"
        )
        heights = known.sum(1)
        column_depth = (batch["depth"] * known).sum(1) / heights.clamp(min=1)
        wanted = (1 - (output["slice_depths"] - column_depth[..., None]).abs() / spacing).relu()
        return {
            "mask": silhouette_loss(output["mask"], batch["mask"], batch["has_mask"]),
            "edges": 2 * masked_mean(entropy, output["inside"] & batch["has_mask"][:, None, None]),
            "depth": 0.1 * masked_mean(error, known),
            "profile": 0.1 * masked_mean(-(wanted * output["profile"]).sum(-1), heights > 0),
        }

    def optimiser(self, parameters: Iterable[nn.Parameter]) -> torch.optim.Optimizer:
        return Muon(parameters, rate=3e-3, decay=0.1)

    def schedule(self, progress: float) -> float:
        return min((progress + 1e-3) / _WARM_UP, 1.0, (1 - progress) / _COOL_DOWN)
