"""A network in training: one step of it, and the state that an exact resume needs."""

from typing import Any

import torch
from torch import Tensor, nn

from echonlos.model import devices
from echonlos.model.design import Batch, Design
from echonlos.model.discriminator import least_squares
from echonlos.model.losses import relative_loss
from echonlos.model.team import Team


class Learner:
    """The network, its critic if it has one, and their optimisers."""

    def __init__(self, design: Design, network: nn.Module, device: torch.device, team: Team):
        self.design, self.device, self.team = design, device, team
        parts = {"network": network, "critic": design.critic()}
        self.modules = devices.placed(
            nn.ModuleDict({name: part for name, part in parts.items() if part is not None}), device
        )
        self.optimisers = {
            name: design.optimiser(module.parameters()) for name, module in self.modules.items()
        }
        self.rates = [(g, g["lr"]) for o in self.optimisers.values() for g in o.param_groups]
        half = devices.precision(device) == torch.float16
        self.scaler = torch.GradScaler(device.type, enabled=half)

    def step(self, batch: Batch, progress: float) -> dict[str, float]:
        """Learn from one batch, and return the terms of the loss."""
        for group, rate in self.rates:
            group["lr"] = rate * self.design.schedule(progress)
        self.modules.train()
        batch = self.design.augment(devices.moved(batch, self.device))
        with devices.mixed_precision(self.device):
            output = self.modules["network"](batch)
        terms = self.design.loss(output, batch)
        if batch["grey"].any():
            terms["relative"] = relative_loss(output["depth"].float(), batch["grey"])
        judged = {}
        if "critic" in self.modules:
            # The paper's equation 9. Pixels with no label are blank on both sides.
            truth, drawn = batch["depth"], output["depth"] * (batch["depth"] > 0)
            judged["critic"] = (self._judge(truth, 1) + self._judge(drawn.detach(), 0)) / 2
            self._descend("critic", judged["critic"])
            terms["gan"] = self._judge(drawn, 1)
        self._descend("network", torch.stack(list(terms.values())).sum())
        self.scaler.update()
        return {name: value.item() for name, value in (terms | judged).items()}

    def state(self) -> dict[str, Tensor]:
        """Every tensor, under a flat name."""
        tensors = dict(self.modules.state_dict())
        for part, optimiser in self.optimisers.items():
            for index, moments in optimiser.state_dict()["state"].items():
                tensors |= {f"optimiser.{part}.{index}.{k}": v for k, v in moments.items()}
        scaling = self.scaler.state_dict()
        return tensors | {f"scaler.{name}": torch.tensor(value) for name, value in scaling.items()}

    def restore(self, tensors: dict[str, Tensor]) -> None:
        """Go back to a `state`."""
        for part, optimiser in self.optimisers.items():
            self.modules[part].load_state_dict(under(part, tensors))
            parameters = [p for group in optimiser.param_groups for p in group["params"]]
            state: dict[int, dict[str, Any]] = {}
            for name, values in under(f"optimiser.{part}", tensors).items():
                index, key = name.split(".")
                parameter = parameters[int(index)]
                # Fused optimisers take each moment to be laid out as its parameter is.
                like = parameter if values.shape == parameter.shape else values
                state.setdefault(int(index), {})[key] = torch.empty_like(like).copy_(values)
            optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
        groups = [group for o in self.optimisers.values() for group in o.param_groups]
        self.rates = [(group, rate) for group, (_, rate) in zip(groups, self.rates, strict=True)]
        if scaling := under("scaler", tensors):
            self.scaler.load_state_dict({name: value.item() for name, value in scaling.items()})

    def _judge(self, depth: Tensor, target: float) -> Tensor:
        with devices.mixed_precision(self.device):
            return least_squares(self.modules["critic"](depth), target)

    def _descend(self, part: str, loss: Tensor) -> None:
        optimiser = self.optimisers[part]
        parameters = [p for p in self.modules[part].parameters() if p.requires_grad]
        optimiser.zero_grad()
        self.scaler.scale(loss).backward(inputs=parameters)
        self.team.average_gradients(parameters)
        if part == "network" and self.design.gradient_limit:
            self.scaler.unscale_(optimiser)
            nn.utils.clip_grad_norm_(parameters, self.design.gradient_limit)
        self.scaler.step(optimiser)


def under(prefix: str, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    """The tensors whose names begin with `prefix` and a dot, without that beginning."""
    start = f"{prefix}."
    return {
        name[len(start) :]: values for name, values in tensors.items() if name.startswith(start)
    }
