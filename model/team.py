"""The processes that torchrun starts, or the one that runs without it."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta

import torch
from torch import distributed, nn

from echonlos.errors import InputError


@dataclass(frozen=True)
class Team:
    """This process's place among those that train one model. The first writes the run."""

    rank: int = 0
    size: int = 1

    def average_gradients(self, parameters: Iterable[nn.Parameter]) -> None:
        """Give every process the mean of their gradients, in one exchange."""
        if self.size == 1:
            return
        learning = [parameter for parameter in parameters if parameter.requires_grad]
        flat = torch.cat([(0 * p.data if p.grad is None else p.grad).flatten() for p in learning])
        distributed.all_reduce(flat)
        parts = flat.div_(self.size).split([parameter.numel() for parameter in learning])
        for parameter, part in zip(learning, parts, strict=True):
            parameter.grad = torch.empty_like(parameter).copy_(part.view(parameter.shape))

    def first_does(self, work: Callable[[], object]) -> None:
        """Run `work` in the first process while the others wait. They share its refusal."""
        refusal: list[str | None] = [None]
        try:
            if self.rank == 0:
                work()
        except InputError as error:
            refusal = [str(error)]
        if self.size > 1:
            distributed.broadcast_object_list(refusal)
        if refusal[0] is not None:
            raise InputError(refusal[0])


@contextmanager
def joined(device: torch.device) -> Iterator[Team]:
    """Meet the other processes, if the environment names any."""
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield Team()
        return
    if device.type == "cuda":
        torch.cuda.set_device(device)
    # Long enough for one machine to make features that another has cached.
    backend = "nccl" if device.type == "cuda" else "gloo"
    distributed.init_process_group(backend, timeout=timedelta(hours=12))
    try:
        yield Team(distributed.get_rank(), distributed.get_world_size())
    finally:
        distributed.destroy_process_group()
