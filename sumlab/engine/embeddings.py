"""Token embeddings and position encodings, over the modules of a transformers model."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional


class InputEmbedding(nn.Module):
    """Scaled token embeddings, plus absolute position embeddings and a norm where the architecture has them."""

    def __init__(
        self,
        token_embedding: nn.Embedding,
        *,
        is_tied: bool,
        scale: float = 1,
        position_embedding: nn.Embedding | None = None,
        position_offset: int = 0,
        norm: nn.Module | None = None,
    ) -> None:
        super().__init__()
        self.token_embedding, self.position_embedding, self.norm = token_embedding, position_embedding, norm
        self.is_tied, self.scale, self.position_offset = is_tied, scale, position_offset

    def forward(self, tokens: Tensor, positions: Tensor) -> Tensor:
        # A tied weight gets a dense gradient from the head; adding sparse rows to it avoids a second dense tensor.
        table, sparse = self.token_embedding, tokens.is_cpu and self.is_tied
        hidden = functional.embedding(tokens, table.weight, table.padding_idx, sparse=sparse) * self.scale
        if self.position_embedding is not None:
            hidden = hidden + functional.embedding(positions + self.position_offset, self.position_embedding.weight)
        return hidden if self.norm is None else self.norm(hidden)


class RelativePositionBias(nn.Module):
    """T5's attention bias: an embedding of the bucketed distance from the query to the key."""

    def __init__(self, embedding: nn.Embedding, compute_buckets: Callable[[Tensor], Tensor]) -> None:
        super().__init__()
        self.embedding, self.compute_buckets = embedding, compute_buckets

    def forward(self, query_positions: Tensor, key_positions: Tensor) -> Tensor:
        """Map positions `[batch, queries]` and `[batch, keys]` to a bias `[batch, heads, queries, keys]`."""
        distances = key_positions[:, None] - query_positions[:, :, None]
        return self.embedding(self.compute_buckets(distances)).movedim(-1, 1)


def apply_rotation(rows: Tensor, cosines: Tensor, sines: Tensor) -> Tensor:
    """Apply rotary position embeddings to `rows`, `[tokens, heads, head_dim]`, given `[tokens, head_dim]` factors."""
    first_half, second_half = rows.chunk(2, dim=-1)
    return rows * cosines[:, None] + torch.cat([-second_half, first_half], dim=-1) * sines[:, None]
