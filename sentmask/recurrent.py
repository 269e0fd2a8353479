"""A bidirectional recurrent encoder whose output does not depend on padding."""

from typing import Self

import torch
from torch import Tensor, nn

from sentmask.fused_gru import run_bidirectional_gru


class BidirectionalRNN(nn.Module):
    def __init__(
        self, rnn_class: type[nn.GRU | nn.LSTM], input_size: int, hidden_size: int, layer_count: int = 1
    ) -> None:
        super().__init__()
        input_sizes = [input_size, *[2 * hidden_size] * (layer_count - 1)]
        self.forward_layers = nn.ModuleList(rnn_class(size, hidden_size, batch_first=True) for size in input_sizes)
        self.backward_layers = nn.ModuleList(rnn_class(size, hidden_size, batch_first=True) for size in input_sizes)

    def train(self, mode: bool = True) -> Self:
        """Stay in training mode: cuDNN has no backward pass in eval mode, and this module has no dropout."""
        return super().train()

    def forward(self, inputs: Tensor, mask: Tensor) -> Tensor:
        """Map `[batch, length, input_size]` to `[batch, length, 2 * hidden_size]`. `mask` is false at padding."""
        # Autocast would run cuDNN's recurrent kernels in float16, regardless of its dtype argument.
        with torch.autocast(inputs.device.type, enabled=False):
            inputs = inputs.to(next(self.parameters()).dtype)
            for forward, backward in zip(self.forward_layers, self.backward_layers, strict=True):
                run_layer = run_bidirectional_gru if inputs.is_cpu and isinstance(forward, nn.GRU) else _run_padded
                inputs = run_layer(forward, backward, inputs, mask)
        return inputs


def _run_padded(forward: nn.Module, backward: nn.Module, inputs: Tensor, mask: Tensor) -> Tensor:
    """Each sequence is reversed within its length for the second direction, so padding is always on the right.

    Packed sequences give the same values, but on a CPU their backward pass takes time quadratic in the length.
    """
    positions = torch.arange(mask.shape[1], device=mask.device)
    reversed_positions = torch.where(mask, mask.sum(1, keepdim=True) - 1 - positions, positions)
    row_offsets = len(positions) * torch.arange(len(mask), device=mask.device)[:, None]
    flat_indices = (reversed_positions + row_offsets).flatten()

    def reverse_sequences(padded: Tensor) -> Tensor:
        return padded.flatten(0, 1).index_select(0, flat_indices).view(padded.shape)

    return torch.cat([forward(inputs)[0], reverse_sequences(backward(reverse_sequences(inputs))[0])], dim=2)
