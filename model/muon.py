"""Muon (Jordan et al., 2024): momentum, with each matrix's update made orthogonal.

On a small budget it learns more from a step than Adam does. torch's own Muon takes no convolutions.
"""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

from echonlos.model import devices

_QUINTIC = (3.4445, -4.7750, 2.0315)
_ITERATIONS = 4
_MOMENTUM, _VARIANCE = 0.9, 0.99
_NARROWEST = 16


class Muon(torch.optim.Optimizer):
    """Updates have an RMS of about `rate`. Vectors and narrow matrices are updated as by Adam."""

    def __init__(self, parameters: Iterable[nn.Parameter], rate: float, decay: float) -> None:
        super().__init__(parameters, {"lr": rate, "decay": decay})

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for parameter in group["params"]:
                if parameter.grad is not None:
                    if parameter.dim() > 1:
                        parameter.mul_(1 - group["lr"] * group["decay"])
                    parameter.sub_(self._update(parameter, parameter.grad), alpha=group["lr"])

    def _update(self, parameter: Tensor, gradient: Tensor) -> Tensor:
        state = self.state[parameter]
        wide = min(len(parameter), parameter[0].numel()) >= _NARROWEST
        if not state:
            state["momentum"] = torch.zeros_like(parameter)
            if not wide:
                state["variance"] = gradient.square()
        momentum = state["momentum"].lerp_(gradient, 1 - _MOMENTUM)
        if not wide:
            return momentum / (
                state["variance"].lerp_(gradient.square(), 1 - _VARIANCE).sqrt() + 1e-8
            )
        ahead = gradient.lerp(momentum, _MOMENTUM).movedim(1, -1)
        matrix = ahead.reshape(len(ahead), -1)
        update = orthogonal(matrix) * (0.4 * max(matrix.shape) ** 0.5)
        return update.reshape(ahead.shape).movedim(-1, 1)


def orthogonal(matrix: Tensor) -> Tensor:
    """`matrix` with its singular values brought near one, by Newton-Schulz iteration."""
    if len(matrix) > matrix.shape[1]:
        return orthogonal(matrix.T).T
    first, third, fifth = _QUINTIC
    result = (matrix / (matrix.norm() + 1e-12)).to(devices.precision(matrix.device))
    for _ in range(_ITERATIONS):
        gram = result @ result.T
        result = torch.addmm(
            result, torch.addmm(gram, gram, gram, beta=third, alpha=fifth), result, beta=first
        )
    return result.to(matrix.dtype)
