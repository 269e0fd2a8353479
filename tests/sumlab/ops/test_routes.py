"""The first-use comparison of each fast route with its fallback, and `sumlab doctor`."""

from dataclasses import replace

import pytest
import torch
from torch.utils.checkpoint import checkpoint

from sumlab.base.errors import UserError
from sumlab.cli.commands.doctor import check_installation
from sumlab.ops import linear, routes
from sumlab.ops.attention import PACKED_ATTENTION, PACKED_ATTENTION_WITH_DROPOUT
from sumlab.ops.cuda_graph import CUDA_GRAPHS, CudaGraphPool
from tests import tiny
from tests.backbones import create_sources, create_token_model, search_token_ids
from tests.cuda_simulation import run_flash_backward, run_flash_forward, simulate_cuda_graphs, simulate_flash_attention

CPU = torch.device("cpu")
ATTENTION_ROUTES = [PACKED_ATTENTION, PACKED_ATTENTION_WITH_DROPOUT]


def ignore_scale(*arguments, **options):
    return run_flash_forward(*arguments)


def swap_gradients(*arguments, **options):
    grad_query, grad_key, grad_value = run_flash_backward(*arguments, **options)
    return grad_query, grad_value, grad_key


def raise_error(*arguments, **options):
    raise RuntimeError("no kernel image\nsecond line")


@pytest.mark.parametrize("route", ATTENTION_ROUTES)
def test_check_accepts_a_correct_kernel_in_any_context_and_preserves_the_rng_state(route):
    def run_check(tensor):
        with torch.no_grad(), torch.autocast("cpu"):
            assert route.is_enabled(CPU)
        return tensor.exp()

    route, rng_state = replace(route, is_supported=lambda device: True, errors={}), torch.get_rng_state()
    with simulate_flash_attention():
        checkpoint(run_check, torch.ones(1, requires_grad=True), use_reentrant=False).backward()
    assert torch.equal(torch.get_rng_state(), rng_state)


@pytest.mark.parametrize("route", ATTENTION_ROUTES)
@pytest.mark.parametrize(
    ("kernels", "expected"),
    [
        ({"forward": ignore_scale}, "ValueError: relative error"),
        ({"backward": swap_gradients}, "ValueError: relative error"),
        ({"backward": raise_error}, "RuntimeError: no kernel image"),
    ],
)
def test_check_rejects_a_faulty_attention_kernel(route, kernels, expected):
    with simulate_flash_attention(**kernels):
        assert route.find_error(CPU).startswith(expected)


def test_check_rejects_a_graph_that_ignores_new_inputs(monkeypatch):
    with simulate_cuda_graphs():
        assert CUDA_GRAPHS.find_error(CPU) is None
    monkeypatch.setattr(CudaGraphPool, "capture_graph", lambda pool, function, device: function().clone)
    assert CUDA_GRAPHS.find_error(CPU).startswith("ValueError: relative error")


@pytest.mark.parametrize("kernel", [raise_error, lambda inputs, weight, bias: inputs @ weight.T])
def test_faulty_route_falls_back_with_one_message(monkeypatch, kernel):
    model, messages = create_token_model(tiny.create_hf_model("bart").float()), []
    expected = search_token_ids(model, create_sources(), max_length=6)
    monkeypatch.setattr(linear, "_compute_onednn_linear", kernel)
    monkeypatch.setattr(linear, "ONEDNN_LINEAR", replace(linear.ONEDNN_LINEAR, errors={}))
    monkeypatch.setattr(routes.logger, "warning", lambda template, *values: messages.append(template % values))
    assert search_token_ids(model, create_sources(), max_length=6) == expected
    [message] = messages
    assert "oneDNN failed its check on cpu" in message and "\n" not in message


@pytest.mark.parametrize(
    ("has_bfloat16", "expected"),
    [(False, "float32"), (True, "float32, and bfloat16 to train 50,000,000 weights or more")],
)
def test_doctor_prints_the_default_precision_of_a_cpu(capsys, monkeypatch, has_bfloat16, expected):
    monkeypatch.setattr("torch.cpu.get_capabilities", lambda: {"avx512_bf16": has_bfloat16})
    check_installation()
    assert f"; default precision {expected}\n" in capsys.readouterr().out


def test_doctor_prints_the_route_of_each_operation(capsys, monkeypatch):
    check_installation()
    output = capsys.readouterr().out
    assert "torch 2." in output
    assert "float32 linear layers: oneDNN (check passed)" in output
    assert "decoding steps: eager kernel launches" in output
    monkeypatch.setattr(linear, "_compute_onednn_linear", raise_error)
    with pytest.raises(UserError, match="failed checks: 1"):
        check_installation()
    assert "because oneDNN failed its check (RuntimeError: no kernel image)" in capsys.readouterr().out
