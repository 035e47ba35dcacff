"""The paper's model and its twelve comparison models: sections 3.3 and 4.1."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from echonlos.errors import InputError
from echonlos.model import spectrogram
from echonlos.model.design import Batch, Design, Features, Output
from echonlos.model.discriminator import SIDE, Discriminator
from echonlos.model.encoder import Encoder
from echonlos.model.generator import Generator
from echonlos.model.losses import masked_mean, silhouette_loss
from echonlos.model.muon import Muon
from echonlos.model.pulses import pulses, seconds_read
from echonlos.model.sizes import SIZES, Size
from echonlos.model.subtraction import drifted, subtract_start
from echonlos.simulator.emission import waveforms

SECONDS = 0.3
L1_WEIGHT = 100.0
MASK_WEIGHT = 30.0
_LOGIT_GAIN = 8.0
"""Lets the mask leave its prior in tens of steps, in place of hundreds."""
_SPEED = 340.0
"""Of sound, fixed here so that a warmer room gives features of the same shape."""


class Network(nn.Module):
    """Encoder and generator. The generator draws the room's depth, the object's, and its mask."""

    centre: Tensor
    spread: Tensor
    prior: Tensor

    def __init__(self, name: str, size: Size, shape: tuple[int, ...], pixels: int) -> None:
        super().__init__()
        grouping, _, backbone = name.partition("-")
        self.size, self.pixels = size, pixels
        self.encoder = Encoder(grouping, backbone or "attention", shape, size)
        self.generator = Generator(size.generator, 3, SIDE // size.side)
        self.register_buffer("centre", torch.zeros(*shape[2:], 1))
        self.register_buffer("spread", torch.ones(()))
        self.register_buffer("prior", torch.zeros(3, pixels, pixels))

    def levels(self, batch: Batch) -> Tensor:
        """Spectrograms (batch, groups, frequencies, frames, members)."""
        if "levels" in batch:
            return batch["levels"].float()
        return spectrogram.levels(batch["waves"], self.size.fft, self.size.hop).movedim(2, -1)

    def forward(self, batch: Batch) -> Output:
        levels = self.levels(batch)
        # A whole row of centres, as broadcasting along a short last axis is slow.
        centre = self.centre.expand(levels.shape[2:]).contiguous()
        levels = levels.sub_(centre).mul_(1 / self.spread).movedim(-1, 2)
        drawn = self.generator(self.encoder(levels)).float().contiguous()
        if self.pixels != SIDE:
            drawn = nn.functional.interpolate(drawn, self.pixels, mode="bilinear", antialias=True)
        room, front, mask = drawn.unbind(1)
        room, front = room + self.prior[0], front + self.prior[1]
        mask = mask * _LOGIT_GAIN + self.prior[2]
        cover = mask.sigmoid() if self.training else (mask > 0).float()
        return {"depth": torch.lerp(room, front, cover), "mask": mask, "front": front}


@dataclass(frozen=True)
class Paper(Design):
    """A row of Table 2. Its name is a grouping and a backbone."""

    @property
    def epochs(self) -> int:  # type: ignore[override]
        return SIZES[self.size].epochs

    @property
    def feature_key(self) -> str:
        return f"{SIZES[self.size].features}-{'subtracted' if self.subtract else 'raw'}"

    @property
    def reach(self) -> float:
        """Metres that count as one in the losses, as white does in the paper's pictures."""
        return max(self.scene.room.size)

    @property
    def seconds(self) -> float:
        """How much of each echo is read. The small size stops once the object has answered."""
        signal, size = self.scene.signal, SIZES[self.size]
        if size.compressed:
            return seconds_read(signal, self._lags)
        answered = round(waveforms(signal).shape[1] / signal.sample_rate + self._flight, 2) + 0.01
        return min(SECONDS, signal.recording, answered)

    @property
    def _flight(self) -> float:
        """Seconds of the longest path that is read."""
        return min(SIZES[self.size].path * self.scene.objects.distance[1] / _SPEED, SECONDS)

    @property
    def _lags(self) -> int:
        return min(round(self._flight * self.scene.signal.sample_rate), self.scene.signal.samples)

    def features(self, echoes: np.ndarray, empty: np.ndarray | None) -> Features:
        if self.subtract and empty is None:
            raise InputError(
                f"'{self.name}' subtracts the empty scan, and this scan has none. "
                "Record one, or train with --no-subtract."
            )
        whole, rest = self._traces(echoes, empty if self.subtract else None)
        sound = rest / (float(np.sqrt(np.mean(np.square(whole, dtype=np.float64)))) or 1.0)
        if self.size == "paper":
            return {"waves": sound.astype(np.float16)}
        size = SIZES[self.size]
        levels = spectrogram.levels(torch.from_numpy(sound), size.fft, size.hop)
        return {"levels": levels.round_().byte().movedim(1, -1).contiguous().numpy()}

    def _traces(
        self, echoes: np.ndarray, empty: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """(groups, members, samples) of the echoes, and of what is left without any empty scan."""
        scene = self.scene
        if SIZES[self.size].compressed:
            whole = rest = pulses(scene, echoes, self._lags)
            if empty is not None:
                rest = whole - drifted(scene, pulses(scene, empty, self._lags), whole)
            return spectrogram.grouped(whole), spectrogram.grouped(rest)
        whole = rest = spectrogram.channels(scene, echoes, self.seconds)
        if empty is not None:
            read = self.seconds + max(scene.signal.latency, 0)
            rest = spectrogram.channels(*subtract_start(scene, echoes, empty, read), self.seconds)
        return whole, rest

    def network(self) -> Network:
        size = SIZES[self.size]
        *groups, samples = self._traces(np.zeros(self.scene.scan_shape, np.float32), None)[0].shape
        frames = (samples - spectrogram.WINDOW) // size.hop + 1
        return Network(self.name, size, (*groups, size.fft // 2, frames), self.scene.camera.pixels)

    def initialise(self, network: nn.Module, sample: Batch) -> None:
        """Centre the input, and start the output at the mean label."""
        assert isinstance(network, Network)
        mean, square = torch.zeros_like(network.centre), torch.zeros_like(network.centre)
        depth, mask = sample["depth"], sample["mask"]
        for index in range(len(depth)):
            levels = network.levels({name: values[index, None] for name, values in sample.items()})
            mean += levels.mean((0, 1, 4))[..., None] / len(depth)
            square += levels.square().mean((0, 1, 4))[..., None] / len(depth)
        network.centre.copy_(mean)
        network.spread.copy_((square - mean**2).mean().clamp(min=1).sqrt())
        room = (depth > 0) & ~mask
        seen = room.sum(0)
        usual = masked_mean(depth, depth > 0) if depth.any() else self.reach
        network.prior[0] = torch.where(seen > 0, (depth * room).sum(0) / seen, usual)
        front = (depth > 0) & mask
        network.prior[1] = masked_mean(depth, front) if front.any() else usual
        network.prior[2] = mask.float().mean().logit(1e-3)

    def loss(self, output: Output, batch: Batch) -> dict[str, Tensor]:
        """The paper's masked L1, the same on the object alone, and a loss on the silhouette."""
        depth, weight = batch["depth"], L1_WEIGHT / self.reach
        defined, mask = depth > 0, batch["mask"]
        return {
            "l1": weight * masked_mean((output["depth"] - depth).abs(), defined),
            "object_l1": weight * masked_mean((output["front"] - depth).abs(), defined & mask),
            "mask": MASK_WEIGHT * silhouette_loss(output["mask"], mask, batch["has_mask"]),
        }

    def critic(self) -> nn.Module:
        return Discriminator(SIZES[self.size].discriminator, self.reach)

    def optimiser(self, parameters: Iterable[nn.Parameter]) -> torch.optim.Optimizer:
        size = SIZES[self.size]
        if size.muon_decay is not None:
            return Muon(parameters, size.rate, size.muon_decay)
        return torch.optim.Adam(parameters, size.rate, (0.5, 0.999), fused=True)

    def schedule(self, progress: float) -> float:
        """Constant in the paper. The small size, with far fewer steps, starts high and decays."""
        return 1.0 if self.size == "paper" else (1 + math.cos(math.pi * progress)) / 2
