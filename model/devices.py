"""Where networks run, and at what precision."""

import os
from typing import TypeVar

import torch
from torch import nn

from echonlos.errors import InputError
from echonlos.model.design import Batch

Module = TypeVar("Module", bound=nn.Module)


def choose_device(name: str = "auto") -> torch.device:
    """`cpu`, `cuda`, or `auto` for CUDA if there is one. Under torchrun, this process's own GPU."""
    if name not in ("auto", "cpu", "cuda"):
        raise InputError(f"the device is auto, cpu or cuda, not '{name}'")
    if name == "cuda" and not torch.cuda.is_available():
        raise InputError("torch finds no CUDA device here; use --device cpu")
    if name == "cpu" or not torch.cuda.is_available():
        return torch.device("cpu")
    return torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))


def precision(device: torch.device) -> torch.dtype:
    """The shortest type in which `device` multiplies quickly."""
    if device.type == "cuda":
        modern = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.bfloat16 if modern else torch.float16
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32


def mixed_precision(device: torch.device) -> torch.autocast:
    """The context in which networks run."""
    kind = precision(device)
    return torch.autocast(device.type, kind, enabled=kind != torch.float32)


def placed(module: Module, device: torch.device) -> Module:
    """`module` on `device`, with its kernels laid out channels last."""
    layouts = {4: torch.channels_last, 5: torch.channels_last_3d}
    for parameter in module.to(device).parameters():
        if parameter.dim() in layouts:
            parameter.data = parameter.data.contiguous(memory_format=layouts[parameter.dim()])
    return module


def moved(batch: Batch, device: torch.device) -> Batch:
    """`batch` on `device`."""
    return {name: values.to(device) for name, values in batch.items()}
