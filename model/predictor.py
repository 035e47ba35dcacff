"""A trained network, ready to turn echoes into pictures."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import nn

from echonlos.errors import InputError
from echonlos.model import devices
from echonlos.model.design import Design, Features
from echonlos.model.feature_cache import cached
from echonlos.model.feature_store import FeatureStore
from echonlos.model.fit import with_recording
from echonlos.model.prediction import Prediction
from echonlos.model.sources import Source, design_for
from echonlos.simulator.scene import Scene

_BATCH_BYTES = 8e6


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """What `load_model` and `train` return."""

    design: Design
    network: nn.Module
    classes: Sequence[str]
    trained: np.ndarray

    @property
    def name(self) -> str:
        """The model's name, as `--model` takes it."""
        return self.design.name

    @property
    def scene(self) -> Scene:
        """The scene that the model was trained for."""
        return self.design.scene

    def __repr__(self) -> str:
        return f"<Model {self.name}, {self.design.size}, for scans of {self.scene.scan_shape}>"

    def predict(self, echoes: np.ndarray, empty: np.ndarray | None = None) -> Prediction:
        """Reconstruct one scan, (stops, microphones, samples), given its empty scan if any."""
        sounds = [np.asarray(sound, np.float32) for sound in (echoes, empty) if sound is not None]
        shape, scene = sounds[0].shape, self.scene
        if shape[:-1] != scene.scan_shape[:-1] or shape[-1] % scene.slots:
            raise InputError(
                f"echoes has shape {shape}, and the model was trained on "
                f"(stops, microphones, samples) = {scene.scan_shape}"
            )
        if sounds[-1].shape != shape:
            raise InputError(f"empty has shape {sounds[-1].shape}, and echoes {shape}")
        if not all(np.isfinite(sound).all() for sound in sounds):
            raise InputError("the scan holds values that are not finite")
        seconds = shape[-1] / scene.slots / scene.signal.sample_rate
        design = with_recording(self.design, seconds, "the scan")
        return self._one(design.features(sounds[0], None if empty is None else sounds[1]))

    def predictions(self, source: Source, indices: np.ndarray) -> Iterator[Prediction]:
        """Reconstruct scans of a dataset, from its cached features if they are there."""
        design = design_for(self.design, source)
        if isinstance(source, FeatureStore):
            return self.stored_predictions(source, indices)
        store = cached(design, source)
        if store is not None and len(store) == len(source):
            return self.stored_predictions(store, indices)
        scans = (source[index] for index in indices)
        return (self._one(design.features(scan.echoes, scan.empty)) for scan in scans)

    def stored_predictions(self, store: FeatureStore, indices: np.ndarray) -> Iterator[Prediction]:
        """Reconstruct scans from features that are known to be this model's."""
        size = int(np.clip(_BATCH_BYTES / store.layout.itemsize, 1, 16))
        for start in range(0, len(indices), size):
            arrays = store.read(indices[start : start + size])
            for label in "depth", "grey", "mask", "has_mask":
                del arrays[label]
            yield from self._infer(arrays)

    def _infer(self, features: Features) -> list[Prediction]:
        device = next(self.network.parameters()).device
        batch = {name: torch.as_tensor(values, device=device) for name, values in features.items()}
        if self.network.training:
            self.network.eval()
        with torch.no_grad(), devices.mixed_precision(device):
            output = self.network(batch)
        depths, masks = output["depth"].float().cpu().numpy(), (output["mask"] > 0).cpu().numpy()
        return list(map(Prediction, depths, masks))

    def _one(self, features: Features) -> Prediction:
        return self._infer({name: values[None] for name, values in features.items()})[0]
