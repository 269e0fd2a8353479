"""CPU implementations of FlashAttention's operators and of CUDA graphs, so that the CUDA routes run without a GPU."""

from contextlib import contextmanager
from unittest import mock

import torch
from torch.fx.experimental.proxy_tensor import make_fx

from sumlab.ops.attention import AttentionKernel
from sumlab.ops.cuda_graph import CUDA_GRAPHS, CudaGraphPool
from sumlab.ops.routes import FastRoute


def compute_flash_weights(query, key, query_offsets, key_offsets, max_q, max_k, rate, causal, scale, seed):
    """Return the attention weights, the dropout multipliers and the scale, after the operator's own checks."""
    assert query.dtype == key.dtype and query.stride(-1) == key.stride(-1) == 1
    assert len(query_offsets) == len(key_offsets)
    sequence_ids = []
    for rows, offsets, max_length in [(query, query_offsets, max_q), (key, key_offsets, max_k)]:
        assert offsets.dtype == torch.int32 and offsets[-1] == len(rows) and offsets.diff().max() <= max_length
        sequence_ids.append(torch.bucketize(torch.arange(len(rows)), offsets, right=True))
    mask = sequence_ids[0][:, None] == sequence_ids[1]
    scale = scale or query.shape[-1] ** -0.5
    logits = torch.einsum("qhd,khd->hqk", query.double(), key.double()) * scale
    weights = logits.masked_fill(~(mask.tril() if causal else mask), -torch.inf).softmax(-1)
    keep_mask = torch.rand(weights.shape, generator=torch.Generator().manual_seed(int(seed))) >= rate
    return weights, keep_mask.double() / (1 - rate), scale


def run_flash_forward(query, key, value, *arguments, scale=None, **options):
    *lengths, rate, causal, _ = arguments
    rng_state = torch.randint(2**31, (2,)) if rate else torch.zeros(2, dtype=torch.long)
    weights, multipliers, _ = compute_flash_weights(query, key, *lengths, rate, causal, scale, rng_state[0])
    output = torch.einsum("hqk,khd->qhd", weights * multipliers, value.double()).to(value.dtype).contiguous()
    return output, torch.zeros(weights.shape[:2]), rng_state, torch.empty(0), torch.empty(0)


def run_flash_backward(grad_output, query, key, value, output, logsumexp, *arguments, scale=None, **options):
    *settings, rng_state, _ = arguments
    weights, multipliers, scale = compute_flash_weights(query, key, *settings, scale, rng_state.view(torch.long)[0])
    grad_weights = torch.einsum("qhd,khd->hqk", grad_output.double(), value.double()) * multipliers
    grad_logits = weights * (grad_weights - (weights * grad_weights).sum(-1, keepdim=True)) * scale
    return (
        torch.einsum("hqk,khd->qhd", grad_logits, key.double()).to(query.dtype).contiguous(),
        torch.einsum("hqk,qhd->khd", grad_logits, query.double()).to(key.dtype).contiguous(),
        torch.einsum("hqk,qhd->khd", weights * multipliers, grad_output.double()).to(value.dtype).contiguous(),
    )


@contextmanager
def simulate_flash_attention(forward=run_flash_forward, backward=run_flash_backward):
    """Take the packed route for every dtype, through PyTorch's own wrappers and autograd formulas."""
    forward = mock.Mock(wraps=forward)
    with (
        torch.library._scoped_library("aten", "IMPL") as library,
        mock.patch.object(AttentionKernel, "supports_packed", return_value=True),
    ):
        library.impl("_flash_attention_forward", forward, "CPU")
        library.impl("_flash_attention_backward", backward, "CPU")
        yield
    forward.assert_called()


@contextmanager
def simulate_cuda_graphs():
    """Decode as on a GPU, and yield the list of captured graphs.

    Like a CUDA graph, a trace keeps only tensor operations, on the tensors that it saw, and cannot read values.
    """

    def capture_trace(pool, function, device):
        traces.append(make_fx(function)())
        return traces[-1]

    traces, is_enabled = [], FastRoute.is_enabled
    with (
        mock.patch("sumlab.search.is_host_sync_free", return_value=False),
        mock.patch("sumlab.engine.decoder_state.WINDOW_INCREMENT", 32),
        mock.patch.object(
            FastRoute, "is_enabled", lambda route, device: route is CUDA_GRAPHS or is_enabled(route, device)
        ),
        mock.patch.object(CudaGraphPool, "capture_graph", capture_trace),
        mock.patch.object(torch.Tensor, "new_empty", lambda tensor, shape: tensor.new_full(shape, torch.nan)),
    ):
        yield traces
