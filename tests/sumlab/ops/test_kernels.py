import pytest
import torch
from torch import nn

from sumlab.ops import vocabulary_head
from sumlab.ops.attention import AttentionKernel
from sumlab.ops.dropout import apply_dropout
from sumlab.ops.linear import PackedWeightCache, apply_linear, cast_and_align


@pytest.mark.parametrize("has_bias", [True, False])
def test_vocabulary_alignment_changes_no_value(monkeypatch, has_bias):
    monkeypatch.setattr(vocabulary_head, "LOGITS_PER_TOKEN", 43)
    torch.manual_seed(0)
    hidden, weight = (torch.randn(row_count, 6, dtype=torch.float64, requires_grad=True) for row_count in (7, 43))
    bias, labels, results = torch.randn(43).double() if has_bias else None, torch.randint(43, (7,)), []
    for is_aligned in (False, True):
        with torch.autocast("cpu", enabled=is_aligned):  # autocast does not cast float64
            assert len(cast_and_align(weight, bias)[0]) == (48 if is_aligned else 43)
            log_probs, others = vocabulary_head.compute_label_log_probs(hidden, weight, bias, labels, 3)
            logits = PackedWeightCache().prepack_linear(weight, bias)(hidden)
        results.append([log_probs, others, logits, torch.autograd.grad((log_probs + others).sum(), [hidden, weight])])
    torch.testing.assert_close(*results)


def test_dropout_zeroes_the_given_fraction_and_preserves_the_mean():
    torch.manual_seed(0)
    outputs = apply_dropout(torch.ones(333, 1001), 0.1)
    assert (outputs == 0).float().mean().item() == pytest.approx(0.1, abs=0.003)
    assert outputs.mean().item() == pytest.approx(1, abs=0.003)


def test_mean_of_attention_with_dropout_equals_attention_without():
    torch.manual_seed(0)
    queries, keys, values = torch.randn(3, 1, 2, 5, 4).expand(-1, 20_000, -1, -1, -1)
    mask = torch.ones(5, 5, dtype=torch.bool).tril()
    mean = AttentionKernel(dropout_rate=0.2)(queries, keys, values, mask).mean(0)
    torch.testing.assert_close(mean, AttentionKernel()(queries, keys, values, mask)[0], atol=0.03, rtol=0)


@pytest.mark.parametrize("dropout_rate", [0, 0.2])
@pytest.mark.parametrize("requires_grad", [False, True])
@pytest.mark.parametrize("mask", [None, torch.ones(1, 1, 5, 5, dtype=torch.bool).triu()])
def test_grouped_query_attention_equals_attention_with_repeated_heads(mask, requires_grad, dropout_rate):
    torch.manual_seed(0)
    queries, (keys, values) = torch.randn(2, 6, 5, 4, requires_grad=requires_grad), torch.randn(2, 2, 2, 5, 4)
    head_indices, outputs = [0, 0, 0, 1, 1, 1], []
    for inputs in [(keys, values), (keys[:, head_indices], values[:, head_indices])]:
        torch.manual_seed(1)
        outputs.append(AttentionKernel(dropout_rate)(queries, *inputs, mask))
    torch.testing.assert_close(*outputs)


@pytest.mark.parametrize(
    "register_hook",
    [
        nn.Linear.register_forward_hook,
        nn.Linear.register_forward_pre_hook,
        nn.Linear.register_full_backward_hook,
        nn.Linear.register_full_backward_pre_hook,
        lambda module, hook: nn.modules.module.register_module_forward_hook(hook),
    ],
)
def test_linear_layer_runs_its_hooks(register_hook):
    module, calls = nn.Linear(4, 3), []
    with register_hook(module, lambda *arguments: calls.append(arguments)):
        apply_linear(module, torch.ones(2, 4, requires_grad=True)).sum().backward()
    assert len(calls) == 1
