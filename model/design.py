"""What a kind of model supplies so that it can be trained, saved, evaluated and used."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from echonlos.simulator.scan import Scan
from echonlos.simulator.scene import Scene

Features = dict[str, np.ndarray]
"""Arrays made from one scan. Each keeps its shape and type from scan to scan."""

Batch = dict[str, Tensor]
"""Features stacked along a first axis, in their stored types. In training, labels join them:

- `depth` (batch, pixels, pixels) float32, metres; 0 where undefined or not in metres
- `mask` (batch, pixels, pixels) bool, and `has_mask` (batch,) bool, whether it is known
- `grey` (batch, pixels, pixels) float32, a relative label; 0 where there is none
"""

Output = dict[str, Tensor]
"""A network's answer: `depth` in metres and `mask` as logits, both (batch, pixels, pixels),
and whatever else its loss needs."""


@dataclass(frozen=True)
class Design(ABC):
    """Features, a network and the recipe that trains it, for one scene."""

    name: str
    scene: Scene
    size: str = "small"
    subtract: bool = True
    """Whether the empty scan is taken from the echoes first."""

    batch_size: ClassVar[int] = 16
    epochs: ClassVar[int] = 20
    gradient_limit: ClassVar[float | None] = None
    """The norm to which the network's gradient is clipped."""

    @property
    def feature_key(self) -> str:
        """Designs with equal keys make equal features from equal scenes, and share a cache."""
        return f"{self.name}-{self.size}-{'subtracted' if self.subtract else 'raw'}"

    @property
    def seconds(self) -> float:
        """How much of each recording is read. Recordings of any length that gives the same fit."""
        return self.scene.signal.recording

    @abstractmethod
    def features(self, echoes: np.ndarray, empty: np.ndarray | None) -> Features:
        """The network's input. It is stored for every scan, so its types should be compact."""

    def training_extras(self, scan: Scan, features: Features) -> Features:
        """More arrays to store, for `augment` and `loss` alone. They may use the label."""
        return {}

    @abstractmethod
    def network(self) -> nn.Module:
        """A new module from `Batch` to `Output`. It runs under mixed precision."""

    def initialise(self, network: nn.Module, sample: Batch) -> None:  # noqa: B027
        """Fit a new network's buffers to a sample of the training scans."""

    def augment(self, batch: Batch) -> Batch:
        """Vary a training batch, with torch's global generator, which is seeded at each step."""
        return batch

    @abstractmethod
    def loss(self, output: Output, batch: Batch) -> dict[str, Tensor]:
        """Named, weighted terms, whose sum is minimised."""

    def critic(self) -> nn.Module | None:
        """A new discriminator of depth maps in metres, if the network trains against one."""
        return None

    @abstractmethod
    def optimiser(self, parameters: Iterable[nn.Parameter]) -> torch.optim.Optimizer:
        """A new optimiser, for the network or for the critic."""

    def schedule(self, progress: float) -> float:
        """The factor on the learning rate, as `progress` goes from 0 to 1."""
        return 1.0
