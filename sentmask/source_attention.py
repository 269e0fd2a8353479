"""The mixed attention as a backbone's `SourceAttention`."""

from dataclasses import dataclass
from typing import Any

from torch import Tensor

from sentmask.attention import mixed_attention_outputs
from sentmask.config import MaskConfig


@dataclass(frozen=True)
class MixedAttention:
    mask: MaskConfig

    def __call__(self, attend: Any, *inputs: Tensor) -> Tensor:
        queries, keys, values, present, selected = inputs
        return mixed_attention_outputs(
            attend, queries, keys, values, present, selected, self.mask.epsilon, self.mask.xi
        )
