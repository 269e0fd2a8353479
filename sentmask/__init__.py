"""SentMask: extracted sentences become a mask, which is mixed into attention. This module imports only torch."""

from sentmask.attention import mixed_attention
from sentmask.mask import sentence_mask

__all__ = ["mixed_attention", "sentence_mask"]
