"""The focused model's network: find the object's surface from above, then draw it from the front.

In a backprojected volume, a point's sidelobes lie at its own range, beside it. On a surface that is
turned from the rig they therefore miss the surface, and reading the volume along it is much sharper
than any slice or projection. A small U-Net on the plan view gives each column's distribution over
slices. The volume is read at and round those slices, and a second U-Net completes the outline.
"""

import torch
from torch import Tensor, nn

from echonlos.model.blocks import convolution
from echonlos.model.design import Batch, Output
from echonlos.model.framing import Layout, depth_per_distance

_PLAN_ROWS = 4
_OFFSETS = (-6.0, -3.0, -1.0, 0.0, 1.0, 3.0, 6.0)
_FINER = (3, 2)
_CERTAIN = 12.0
_JITTER = 8
_SURENESS = 12


class Block(nn.Module):
    """Two convolutions, added to their input."""

    def __init__(self, width: int) -> None:
        super().__init__()
        last = nn.BatchNorm2d(width)
        nn.init.constant_(last.weight, 0.3)
        second = nn.Conv2d(width, width, 3, padding=1, bias=False)
        self.layers = nn.Sequential(convolution(width, width), second, last)

    def forward(self, maps: Tensor) -> Tensor:
        return maps + self.layers(maps)


class UNet(nn.Module):
    """Halves its maps between `widths`, with as many `blocks` down and up at each level."""

    def __init__(self, widths: tuple[int, ...], blocks: tuple[tuple[int, int], ...]) -> None:
        super().__init__()
        self.first, self.last = (
            nn.Sequential(*(Block(widths[0]) for _ in range(count))) for count in blocks[0]
        )
        self.deeper = None
        if len(widths) > 1:
            self.deeper = nn.Sequential(
                convolution(widths[0], widths[1], stride=2),
                UNet(widths[1:], blocks[1:]),
                nn.Conv2d(widths[1], 4 * widths[0], 1),
            )

    def forward(self, maps: Tensor) -> Tensor:
        maps = self.first(maps)
        if self.deeper is not None:
            maps = maps + _spread(self.deeper(maps), 2, 2)
        return self.last(maps)


def _spread(maps: Tensor, down: int, across: int) -> Tensor:
    """Trades channels for rows and columns, and keeps the channels last in memory."""
    count, _, rows, columns = maps.shape
    cells = maps.movedim(1, -1).reshape(count, rows, columns, down, -1).transpose(2, 3)
    return cells.reshape(count, rows * down, columns * across, -1).movedim(-1, 1)


class FocusedNetwork(nn.Module):
    """From `Focused.features` to a depth map. Its output also has, for the loss:

    - `surface`: the object's depth at every pixel, as if the object covered it
    - `profile`: log-probabilities over slices, (batch, pixels across, slices)
    - `slice_depths`: the depth of each of those
    """

    slopes: Tensor
    room: Tensor

    def __init__(
        self, layout: Layout, room: Tensor, channels: int, levels: int, width: int
    ) -> None:
        super().__init__()
        self.spacing = layout.spacing
        slices = layout.shape[0]
        self.register_buffer("slopes", torch.tensor(layout.slopes).float(), persistent=False)
        self.register_buffer("room", room, persistent=False)
        offsets = torch.tensor([offset for offset in _OFFSETS if abs(offset) < slices / 2])[:, None]
        reach = (offsets.abs() / 2).clamp(min=1)
        taps = (
            1 - (torch.arange(1 - slices, slices) - offsets).abs() / (reach + (reach > 1))
        ).relu()
        self.taps = nn.Parameter(taps / taps.sum(1, keepdim=True))
        narrow = width // 2
        shrinks = 1 if layout.overhead else 3
        self.plan = nn.Sequential(
            convolution(_PLAN_ROWS * channels + 1, narrow, kernel=1),
            UNet((narrow, width, width * 3 // 2)[:shrinks], ((0, 1), (0, 1), (2, 0))[:shrinks]),
        )
        self.profile = nn.Conv2d(narrow, 1, 1)
        self.entry = nn.Linear((len(offsets) + 1) * channels, width * 2, bias=False)
        self.by_column = nn.Linear(narrow + levels + 1, width * 2, bias=False)
        self.by_row = nn.Parameter(torch.zeros(layout.shape[1] * width * 2))
        self.front = nn.Sequential(
            nn.BatchNorm2d(width * 2),
            nn.ReLU(inplace=True),
            convolution(width * 2, width, kernel=1),
            UNet((width, 2 * width, 3 * width, 4 * width), ((1, 1), (1, 1), (1, 1), (2, 0))),
        )
        self.finer = (2, 2) if layout.overhead else _FINER
        self.head = nn.Conv2d(width, 2 * self.finer[0] * self.finer[1], 1)
        nn.init.zeros_(self.head.weight)

    def forward(self, batch: Batch) -> Output:
        """Draws in every window, and keeps the one with most pixels of which it is sure."""
        count, windows = batch["frame"].shape[:2]
        output = self._drawn(*(batch[name].flatten(0, 1) for name in ("volume", "levels", "frame")))
        if windows == 1:
            return output
        sureness = output["mask"].sigmoid().pow(_SURENESS).sum((1, 2)).view(count, windows)
        best = sureness.argmax(1) + torch.arange(count, device=sureness.device) * windows
        return {name: values[best] for name, values in output.items()}

    def _drawn(self, volume: Tensor, levels: Tensor, frame: Tensor) -> Output:
        count, columns, slices, rows, channels = volume.shape
        places = torch.arange(slices, device=volume.device) - (slices - 1) / 2
        plan = volume.unflatten(3, (_PLAN_ROWS, -1)).amax(4).flatten(3) / 128 - 0.5
        plan = torch.cat([plan, (places / slices)[:, None].expand(count, columns, -1, 1)], dim=3)
        plan = self._jittered(self.plan, plan.movedim(-1, 1))
        profile = self.profile(plan)[:, 0].float().log_softmax(-1)
        belief = profile.exp()
        middle = (belief * places).sum(-1, keepdim=True)

        steps = torch.arange(slices, device=volume.device)
        shifted = self.taps[:, steps - steps[:, None] + slices - 1]
        readers = torch.einsum("bcs,kst->bckt", belief, shifted) / 64
        read = readers @ volume.flatten(3).to(readers.dtype)
        read = torch.cat(
            [read.unflatten(3, (rows, channels)), volume.amax(2, keepdim=True).to(read.dtype) / 64],
            2,
        )
        read = read.permute(0, 3, 1, 2, 4).flatten(3) - 1
        context = (belief[:, :, None] @ plan.movedim(1, -1))[:, :, 0]
        levels = levels[:, None].expand(-1, columns, -1)
        context = self.by_column(torch.cat([context.float(), levels, middle / slices * 4], dim=-1))
        maps = self.entry(read) + context[:, None] + self.by_row.view(rows, 1, -1).to(context.dtype)
        drawn = _spread(self.head(self._jittered(self.front, maps.movedim(-1, 1))), *self.finer)
        with torch.autocast(volume.device.type, enabled=False):
            return self._pictured(drawn.float(), profile, middle, places, frame)

    def _jittered(self, layers: nn.Module, maps: Tensor) -> Tensor:
        """`layers` of `maps`; in training, at a random phase of their strides."""
        if not self.training:
            return layers(maps)
        down, across = (torch.randint(_JITTER // 2, (2,)) - 2).tolist()
        maps = maps.movedim(1, -1).roll((down, across), (1, 2)).movedim(-1, 1)
        return layers(maps).movedim(1, -1).roll((-down, -across), (1, 2)).movedim(-1, 1)

    def _pictured(
        self, drawn: Tensor, profile: Tensor, middle: Tensor, places: Tensor, frame: Tensor
    ) -> Output:
        """From the window's cells to the camera's pixels."""
        bearing, distance, half_width, half_height = frame.T[..., None]
        across, down = (self.slopes - bearing) / half_width, self.slopes / half_height
        inside = (down.abs() <= 1)[:, :, None] & (across.abs() <= 1)[:, None]
        to_rows, to_columns = _resampler(down, drawn.shape[2]), _resampler(across, drawn.shape[3])
        logits, relief = (to_rows @ part @ to_columns.mT for part in drawn.unbind(1))
        by_column = _resampler(across, profile.shape[1])
        per_distance = depth_per_distance(self.slopes, bearing)[..., None]
        slice_depths = (distance[..., None] + places * self.spacing) * per_distance
        sheet = (distance[..., None] + by_column @ middle * self.spacing) * per_distance
        surface = sheet.mT + relief * self.spacing
        logits = torch.where(inside, logits, -_CERTAIN)
        return {
            "depth": torch.where(logits > 0, surface, self.room),
            "mask": logits,
            "surface": surface,
            "inside": inside,
            "profile": by_column @ profile,
            "slice_depths": slice_depths,
        }


def _resampler(places: Tensor, cells: int) -> Tensor:
    """Linear interpolation, (batch, places, cells), from cells that span -1 to 1."""
    at = ((places + 1) * cells / 2 - 0.5).clamp(0, cells - 1)
    return (1 - (at[..., None] - torch.arange(cells, device=places.device)).abs()).relu()
