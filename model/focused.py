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
from echonlos.model.framing import Layout, is_symmetric, layout_of
from echonlos.model.losses import masked_mean, silhouette_loss
from echonlos.model.muon import Muon
from echonlos.model.pulses import transform_size
from echonlos.model.volume import focus, lags_read
from echonlos.simulator.camera import room_depth

_WIDTHS = {"small": 32, "paper": 64}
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
        signal = self.scene.signal
        return (
            min(transform_size(signal, lags_read(self.scene)), signal.samples) / signal.sample_rate
        )

    def features(self, echoes: np.ndarray, empty: np.ndarray | None) -> Features:
        """`volume` (columns, slices, rows, channels), its `levels` and its `frame`.

        A channel is the root of an envelope over its own peak: of each view in each band, and of
        the straight view in all bands together.
        """
        empty = empty if self.subtract else None
        volume = focus(self.scene, echoes, empty)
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
            shares += [peaks[0] / (volume.room_level + 1e-30) / 100, 0.1 if empty is None else 1.0]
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
        """Mirrors half the batches left to right, if that leaves the rig as it is."""
        if torch.rand(()) < 0.5 or not is_symmetric(self.layout):
            return batch
        mirrored = {name: batch[name].flip(-1) for name in ("depth", "mask", "grey")}
        frame = batch["frame"] * batch["frame"].new_tensor([-1, 1, 1, 1])
        return batch | mirrored | {"volume": batch["volume"].flip(1), "frame": frame}

    def loss(self, output: Output, batch: Batch) -> dict[str, Tensor]:
        spacing = self.layout.spacing
        known = batch["mask"] & (batch["depth"] > 0) & output["inside"]
        error = nn.functional.smooth_l1_loss(
            output["surface"] / spacing, batch["depth"] / spacing, reduction="none", beta=2.0
        )
        heights = known.sum(1)
        column_depth = (batch["depth"] * known).sum(1) / heights.clamp(min=1)
        wanted = (1 - (output["slice_depths"] - column_depth[..., None]).abs() / spacing).relu()
        return {
            "mask": silhouette_loss(output["mask"], batch["mask"], batch["has_mask"]),
            "edges": 8
            * masked_mean(
                nn.functional.binary_cross_entropy_with_logits(
                    output["mask"], batch["mask"].float(), reduction="none"
                ),
                output["inside"] & batch["has_mask"][:, None, None],
            )
            / 4,
            "depth": 0.1 * masked_mean(error, known),
            "profile": 0.1 * masked_mean(-(wanted * output["profile"]).sum(-1), heights > 0),
        }

    def optimiser(self, parameters: Iterable[nn.Parameter]) -> torch.optim.Optimizer:
        return Muon(parameters, rate=3e-3, decay=0.1)

    def schedule(self, progress: float) -> float:
        return min((progress + 1e-3) / _WARM_UP, 1.0, (1 - progress) / _COOL_DOWN)
