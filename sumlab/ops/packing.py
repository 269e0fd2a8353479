"""Conversion between padded batches and packed rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import torch
from torch import Tensor

from sumlab.runtime.devices import to_device


@dataclass(frozen=True)
class Packing:
    """Converts between a padded `[batch, length, ...]` tensor and its packed `[tokens, ...]` rows.

    Linear layers run on packed rows, so they compute nothing for padding.
    """

    mask: Tensor
    index: Tensor | None  # of each row in the flattened padded tensor; None when there is no padding

    @classmethod
    def from_lengths(cls, lengths: Sequence[int], device: torch.device) -> Self:
        mask = np.arange(max(lengths)) < np.array(lengths)[:, None]
        index = None if mask.all() else to_device(np.flatnonzero(mask), device)
        return cls(to_device(mask, device), index)

    @classmethod
    def from_mask(cls, mask: Tensor) -> Self:
        """Read `mask` on the host, which synchronizes with the device."""
        return cls(mask, None if mask.all() else mask.flatten().nonzero().squeeze(1))

    @property
    def max_length(self) -> int:
        return self.mask.shape[1]

    @cached_property
    def lengths(self) -> list[int]:
        """Reading them synchronizes with the device."""
        return self.mask.sum(1).tolist()

    @cached_property
    def offsets(self) -> Tensor:
        """The index of each sequence's first row, followed by the row count."""
        if self.index is None:
            return torch.arange(0, self.mask.numel() + 1, self.max_length, dtype=torch.int32, device=self.mask.device)
        return torch.nn.functional.pad(self.mask.sum(1).cumsum(0, dtype=torch.int32), (1, 0))

    def get_positions(self) -> Tensor:
        """Return each row's index within its sequence."""
        return self.pack(torch.arange(self.max_length, device=self.mask.device).expand_as(self.mask))

    def pack(self, padded: Tensor) -> Tensor:
        rows = padded.flatten(0, 1)
        return rows if self.index is None else rows.index_select(0, self.index)

    def pad(self, rows: Tensor) -> Tensor:
        """Pad with zeros."""
        if self.index is not None:
            rows = rows.new_zeros(self.mask.numel(), *rows.shape[1:]).index_copy_(0, self.index, rows)
        return rows.unflatten(0, self.mask.shape)
