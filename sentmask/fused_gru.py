"""A bidirectional GRU layer for a CPU, where PyTorch has no fused kernel.

Both directions advance in one batched product, padding is never computed, and the weights' gradients are one product
over all steps. Tensors are `[2, tokens, features]`, with tokens ordered by step and then by descending sequence length.
"""

from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable


def run_bidirectional_gru(forward: nn.Module, backward: nn.Module, inputs: Tensor, mask: Tensor) -> Tensor:
    """Map `[batch, length, input_size]` to `[batch, length, 2 * hidden_size]`, which is 0 where `mask` is false."""
    lengths, order = mask.sum(1).sort(descending=True, stable=True)
    steps, ranks = mask[order].T.nonzero(as_tuple=True)
    indices = order[ranks] * mask.shape[1] + torch.stack([steps, lengths[ranks] - 1 - steps])
    input_weights, hidden_weights, input_biases, hidden_biases = (
        torch.stack(pair) for pair in zip(forward.parameters(), backward.parameters(), strict=True)
    )
    tokens = inputs.flatten(0, 1).index_select(0, indices.flatten()).unflatten(0, indices.shape)
    input_gates = torch.baddbmm(input_biases[:, None], tokens, input_weights.mT)
    states = GruRecurrence.apply(input_gates, hidden_weights, hidden_biases, steps.bincount().tolist())
    output_indices = (2 * indices + torch.arange(2)[:, None]).flatten()
    outputs = states.new_zeros(2 * mask.numel(), states.shape[2]).index_copy_(0, output_indices, states.flatten(0, 1))
    return outputs.view(*mask.shape, -1)


class GruRecurrence(torch.autograd.Function):
    """`nn.GRU`'s equations from a zero state, given the inputs' share of each gate. Step t has `row_counts[t]` rows."""

    @staticmethod
    def forward(ctx: Any, input_gates: Tensor, weights: Tensor, biases: Tensor, row_counts: list[int]) -> Tensor:
        size = weights.shape[2]
        gates, states = input_gates.clone(), input_gates.new_empty(*input_gates.shape[:2], size)
        state, transposed_weights = torch.zeros_like(states[:, : row_counts[0]]), weights.mT.contiguous()
        fields, hidden_new_steps = (gates[..., : 2 * size], *gates.chunk(3, 2), states), []
        for sigmoids, reset, update, new, output in zip(*(field.split(row_counts, 1) for field in fields), strict=True):
            state = state[:, : output.shape[1]]
            hidden_sigmoids, hidden_new = torch.baddbmm(biases[:, None], state, transposed_weights).split(2 * size, 2)
            sigmoids.add_(hidden_sigmoids).sigmoid_()
            state = torch.lerp(new.addcmul_(reset, hidden_new).tanh_(), state, update, out=output)
            hidden_new_steps.append(hidden_new)
        ctx.save_for_backward(gates, torch.cat(hidden_new_steps, dim=1), states, weights)
        ctx.row_counts = row_counts
        return states

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, output_gradients: Tensor) -> tuple[Tensor, Tensor, Tensor, None]:
        gates, hidden_new, states, weights = ctx.saved_tensors
        (reset, update, new), row_counts = gates.chunk(3, 2), ctx.row_counts
        earlier_states = [
            state[:, :count] for state, count in zip(states.split(row_counts, 1), row_counts[1:], strict=False)
        ]
        previous = torch.cat([torch.zeros_like(states[:, : row_counts[0]]), *earlier_states], dim=1)

        # A gate's gradient is its state's gradient times a factor that needs no recurrence.
        new_factors = (1 - update) * (1 - new.square())
        hidden_new_factors = new_factors * reset
        factors = [hidden_new_factors * hidden_new * (1 - reset), (states - new) * (1 - update), hidden_new_factors]
        gate_gradients, state_gradients = torch.stack(factors, dim=2), output_gradients.clone()
        steps = [
            *zip(*(field.split(row_counts, 1) for field in (gate_gradients, state_gradients, update)), strict=True)
        ]
        for (gate_gradient, state_gradient, step_update), (_, earlier_gradient, _) in pairwise(reversed(steps)):
            through_gates = gate_gradient.mul_(state_gradient[:, :, None]).flatten(2) @ weights
            earlier_gradient[:, : state_gradient.shape[1]].add_(through_gates.addcmul_(state_gradient, step_update))
        steps[0][0].mul_(steps[0][1][:, :, None])

        weight_gradients, bias_gradients = gate_gradients.flatten(2).mT @ previous, gate_gradients.flatten(2).sum(1)
        torch.mul(state_gradients, new_factors, out=gate_gradients[:, :, 2])
        return gate_gradients.flatten(2), weight_gradients, bias_gradients, None
