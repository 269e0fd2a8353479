"""S-BART's graph attention network, and the decoder sublayer that attends to its outputs."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from sumlab.engine.layers import ForwardContext
from sumlab_baselines.extension import AuxiliaryAttention, create_linear
from sumlab_baselines.graphs import SELF_LOOP

HEAD_COUNT = 2
NEGATIVE_SLOPE = 0.2


class GraphAttentionHead(nn.Module):
    """Edge i -> j has the logit `LeakyReLU(v . [W h_i; W h_j; one-hot relation])`."""

    def __init__(self, input_size: int, width: int, has_relations: bool, dropout_rate: float) -> None:
        super().__init__()
        self.projection, self.energy = nn.Linear(input_size, width, bias=False), nn.Linear(width, 2, bias=False)
        self.relation_logits = nn.Parameter(torch.zeros(SELF_LOOP + 1, 1)) if has_relations else None
        self.norm, self.dropout = nn.LayerNorm(width), nn.Dropout(dropout_rate)

    def compute_weights(self, projected: Tensor, relations: Tensor) -> Tensor:
        query_logits, key_logits = self.energy(projected).unbind(2)
        logits = query_logits[:, :, None] + key_logits[:, None]
        if self.relation_logits is not None:
            logits = logits + functional.embedding(relations, self.relation_logits).squeeze(3)
        return functional.leaky_relu(logits, NEGATIVE_SLOPE).masked_fill(relations == 0, -torch.inf).softmax(2)

    def forward(self, nodes: Tensor, relations: Tensor) -> Tensor:
        projected = self.projection(self.dropout(nodes))
        return functional.gelu(self.norm(self.dropout(self.compute_weights(projected, relations)) @ projected))


class GraphEncoder(nn.Module):
    """Two concatenated heads, then one head, then a linear map with a residual connection and a norm."""

    def __init__(self, width: int, has_relations: bool, dropout_rate: float) -> None:
        super().__init__()
        self.heads = nn.ModuleList(
            GraphAttentionHead(width, width, has_relations, dropout_rate) for _ in range(HEAD_COUNT)
        )
        self.output_head = GraphAttentionHead(HEAD_COUNT * width, width, has_relations, dropout_rate)
        self.output_projection, self.norm = create_linear(width, width), nn.LayerNorm(width)

    def forward(self, nodes: Tensor, relations: Tensor) -> Tensor:
        """nodes: `[graphs, nodes, width]`. relations: `[graphs, nodes, nodes]`, 0 for no edge; no row is all 0."""
        hidden = torch.cat([head(nodes, relations) for head in self.heads], dim=2)
        return self.norm(nodes + self.output_projection(self.output_head(hidden, relations)))


class GraphFusion(nn.Module):
    """`alpha * Linear([attention to the actions; attention to the discourse])`."""

    def __init__(self, width: int) -> None:
        super().__init__()
        head_count = math.gcd(width, HEAD_COUNT)
        self.attentions = nn.ModuleList(
            AuxiliaryAttention(width, head_count, width // head_count, input_index) for input_index in range(2)
        )
        self.projection, self.alpha = create_linear(2 * width, width), nn.Parameter(torch.ones(1))

    def forward(self, hidden: Tensor, layer_index: int, context: ForwardContext) -> Tensor:
        outputs = torch.cat([attention(hidden, layer_index, context) for attention in self.attentions], dim=1)
        return self.alpha * context.options.apply_linear(self.projection, outputs)
