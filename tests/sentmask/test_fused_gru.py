import pytest
import torch
from torch import nn

from sentmask.fused_gru import run_bidirectional_gru


@pytest.mark.parametrize("lengths", [[1], [1, 1], [5], [3, 7, 1, 7, 4], [2, 6, 6]])
def test_values_and_gradients_equal_torch_on_each_unpadded_sequence(lengths):
    torch.manual_seed(len(lengths))
    forward, backward = (nn.GRU(3, 4, dtype=torch.float64) for _ in range(2))
    inputs = torch.randn(len(lengths), max(lengths) + 1, 3, dtype=torch.float64, requires_grad=True)
    mask = torch.arange(inputs.shape[1]) < torch.tensor(lengths)[:, None]
    outputs = run_bidirectional_gru(forward, backward, inputs, mask)
    sequences = inputs[mask].split(lengths)
    expected = torch.cat([torch.cat([forward(x)[0], backward(x.flip(0))[0].flip(0)], dim=1) for x in sequences])

    torch.testing.assert_close(outputs[mask], expected)
    assert not outputs[~mask].any()
    leaves, output_gradients = [inputs, *forward.parameters(), *backward.parameters()], torch.randn_like(expected)
    torch.testing.assert_close(
        torch.autograd.grad(outputs[mask], leaves, output_gradients),
        torch.autograd.grad(expected, leaves, output_gradients),
    )
