"""D-HGN's heterogeneous graph attention. Nodes are the rows of one tensor, for all dialogues of a batch."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from sumlab.runtime.devices import promote_to_float32
from sumlab_baselines.d_hgn.preprocessor import EdgeType, NodeType


class TypedLinear(nn.Module):
    """A linear map for each node type."""

    def __init__(self, input_size: int, output_size: int) -> None:
        super().__init__()
        self.linear = nn.Linear(input_size, len(NodeType) * output_size)

    def forward(self, nodes: Tensor, node_types: Tensor) -> Tensor:
        outputs = self.linear(nodes).unflatten(1, (len(NodeType), -1))
        return outputs.take_along_dim(node_types[:, None, None], dim=1).squeeze(1)


class GraphLayer(nn.Module):
    """Edge j -> i has the logit `prior * (Q x_i) . (K x_j W_att) / sqrt(head_dim)` and the message `V x_j W_msg`."""

    def __init__(self, width: int, head_count: int, dropout_rate: float) -> None:
        super().__init__()
        self.head_dim, self.dropout = width // head_count, nn.Dropout(dropout_rate)
        self.query, self.key, self.value, self.output = (TypedLinear(width, width) for _ in range(4))
        self.attention_maps, self.message_maps, self.speaker_maps = (
            nn.Parameter(torch.randn(count, head_count, self.head_dim, self.head_dim) * self.head_dim**-0.5)
            for count in (len(EdgeType), len(EdgeType), 1)
        )
        self.priors = nn.Parameter(torch.ones(len(EdgeType), head_count))  # an edge type fixes both node types
        self.gate_logits = nn.Parameter(torch.ones(len(NodeType), 1))

    def forward(self, nodes: Tensor, node_types: Tensor, edges: Tensor) -> Tensor:
        """nodes: `[nodes, width]`. edges: `[edges, 3]`, each a sender's index, a receiver's index and a type."""
        senders, receivers, edge_types = edges.unbind(1)
        queries, keys, values = (
            projection(nodes, node_types).unflatten(1, (-1, self.head_dim))
            for projection in (self.query, self.key, self.value)
        )
        logits = (queries.index_select(0, receivers) * _map_rows(keys, self.attention_maps, senders, edge_types)).sum(2)
        logits = logits * self.priors.index_select(0, edge_types) / self.head_dim**0.5
        weights = compute_incoming_softmax(promote_to_float32(logits), receivers, len(nodes))
        messages = weights[..., None] * _map_rows(values, self.message_maps, senders, edge_types)
        # An utterance's edge to its speaker also carries a message back, outside the softmax.
        is_speaker_edge = (edge_types == EdgeType.UTTERANCE_TO_SPEAKER)[:, None, None]
        replies = is_speaker_edge * _map_rows(values, self.speaker_maps, receivers, 0).to(messages.dtype)
        sums = messages.new_zeros(values.shape).index_add(0, receivers, messages).index_add(0, senders, replies)
        gates = self.gate_logits.index_select(0, node_types).sigmoid()
        return gates * self.dropout(self.output(functional.gelu(sums.flatten(1)), node_types)) + (1 - gates) * nodes


def compute_incoming_softmax(logits: Tensor, receivers: Tensor, node_count: int) -> Tensor:
    """Normalize the `[edges, heads]` logits over the edges that have the same receiver."""
    zeros = logits.new_zeros(node_count, logits.shape[1])
    maxima = zeros.scatter_reduce(0, receivers[:, None].expand_as(logits), logits.detach(), "amax", include_self=False)
    scores = (logits - maxima[receivers]).exp()
    return scores / zeros.index_add(0, receivers, scores).index_select(0, receivers)


def _map_rows(rows: Tensor, maps: Tensor, node_indices: Tensor, map_indices: Tensor | int) -> Tensor:
    """For each edge, multiply a node's `[heads, head_dim]` row by one of the `[heads, head_dim, head_dim]` maps."""
    products = torch.einsum("nhd,mhde->nmhe", rows, maps)
    return products.flatten(0, 1).index_select(0, node_indices * len(maps) + map_indices)
