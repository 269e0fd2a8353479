import math

import pytest
import torch
from torch.nn.functional import scaled_dot_product_attention

import sentmask
from sentmask.attention import mixed_attention_outputs


def test_mixed_attention_equals_derived_value():
    logits = torch.tensor([1.0, 1.0, 2.0]).log()
    weights = sentmask.mixed_attention(logits, torch.tensor([1, 0, 0]), epsilon=0.8)
    assert weights.tolist() == pytest.approx([0.8 / 4 + 0.2, 0.8 / 4, 0.8 / 2])


def test_float16_is_finite_and_padding_has_zero_weight():
    logits, selected = torch.zeros(2, 2, 3, dtype=torch.float16), torch.tensor([[1, 0, 1], [0, 0, 0]])
    weights = sentmask.mixed_attention(logits, selected, epsilon=0, present=torch.tensor([[1, 1, 0], [1, 1, 0]]))
    assert weights.tolist() == [[[1, 0, 0]] * 2, [[0.5, 0.5, 0]] * 2]


@pytest.mark.parametrize("epsilon", [0, 0.6, 1])
def test_fused_attention_equals_two_softmaxes(epsilon):
    torch.manual_seed(0)
    inputs = [torch.randn(2, 3, length, 4, dtype=torch.float64, requires_grad=True) for length in (5, 7, 7)]
    queries, keys, values = inputs
    present = torch.arange(7) < torch.tensor([[7], [4]])
    selected = torch.tensor([[1, 0, 0, 1, 1, 0, 0], [0, 1, 0, 0, 1, 1, 1]]).bool()
    logits = (queries @ keys.mT / 2).masked_fill(~present[:, None, None], -math.inf)
    masked = logits.masked_fill(~selected[:, None, None], -math.inf)
    weights = epsilon * logits.softmax(-1) + (1 - epsilon) * masked.softmax(-1)
    torch.testing.assert_close(sentmask.mixed_attention(logits, selected, epsilon), weights)
    actual = mixed_attention_outputs(scaled_dot_product_attention, *inputs, present, selected, epsilon)
    torch.testing.assert_close(actual, weights @ values)
    torch.testing.assert_close(
        *(torch.autograd.grad(output.sin().sum(), inputs) for output in (actual, weights @ values))
    )


def test_sentence_mask_equals_derived_value():
    # "Hi there. Go.", with a start token, a token that includes its leading space, and an end token
    tokens = [None, (0, 2), (2, 8), (8, 9), (9, 12), (12, 13), (0, 0)]
    assert sentmask.sentence_mask(tokens, [(0, 9), (10, 13)], [1]).tolist() == [1, 0, 0, 0, 1, 1, 1]
