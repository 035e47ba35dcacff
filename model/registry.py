"""The models by name. Listing them needs no torch."""

from typing import TYPE_CHECKING

from echonlos.errors import InputError, suggestion
from echonlos.model.sizes import SIZES

if TYPE_CHECKING:
    from echonlos.model.design import Design
    from echonlos.simulator.scene import Scene

TABLE_2 = (
    "plain-cnn",
    "plain-3dcnn",
    "plain-resnet",
    "plain-se-resnet",
    "plain-resnext",
    "plain-batvision",
    "plain-attention",
    "split-cnn",
    "split-3dcnn",
    "split-resnet",
    "split-attention",
    "hierarchical-cnn",
    "hierarchical",
)
"""The rows of the paper's Table 2, in its order."""

MODELS = (*TABLE_2, "focused")


def design_of(name: str, scene: "Scene", size: str = "small", subtract: bool = True) -> "Design":
    """The design that `--model name` stands for."""
    sizes = tuple(SIZES) if name in TABLE_2 else ("small", "paper")
    for kind, value, valid in ("model", name, MODELS), ("size", size, sizes):
        if value not in valid:
            raise InputError(
                f"There is no {kind} '{value}'.{suggestion(value, valid)} "
                f"The choices are {', '.join(valid)}."
            )
    if name == "focused":
        from echonlos.model.focused import Focused

        return Focused(name, scene, size, subtract)
    from echonlos.model.paper import Paper

    return Paper(name, scene, size, subtract)
