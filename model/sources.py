"""Datasets and feature folders, as the one kind of data that training and evaluation take."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from echonlos.errors import InputError
from echonlos.model.feature_store import CARD, FeatureStore
from echonlos.model.fit import fitted
from echonlos.model.inventory import inventory
from echonlos.simulator.dataset import Dataset

if TYPE_CHECKING:
    from echonlos.model.design import Design

Source = Dataset | FeatureStore
Named = Source | str | PathLike[str]
Data = Named | Sequence[Named]
"""One dataset or feature folder or several, open or by path."""


def open_source(data: Named) -> Source:
    """Open a dataset or a feature folder."""
    if isinstance(data, Source):
        return data
    return FeatureStore(data) if (Path(data) / CARD).exists() else Dataset(data)


def open_sources(data: Data) -> list[Source]:
    """Open each folder once, however often it is named."""
    several = data if isinstance(data, Sequence) and not isinstance(data, str) else [data]
    return list({source.path.resolve(): source for source in map(open_source, several)}.values())


def rows_of(source: Source) -> np.ndarray:
    """The inventory of either kind."""
    return inventory(source) if isinstance(source, Dataset) else source.heads["row"]


def design_for(design: "Design", source: Source) -> "Design":
    """`design` as it reads `source`, which is refused if it does not fit."""
    recorded = source.recorded if isinstance(source, Dataset) else rows_of(source)["recorded"]
    design = fitted(design, source.scene, bool(recorded.any()), source.path)
    if isinstance(source, FeatureStore) and not source.is_current(design):
        raise InputError(
            f"the features in {source.path} ({source.key}) are not those that this model "
            f"({design.feature_key}) now makes; write them again"
        )
    return design
