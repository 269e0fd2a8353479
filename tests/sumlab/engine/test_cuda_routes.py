"""The CUDA routes without a GPU: values on simulated kernels; devices, dtypes and shapes on fake tensors."""

from contextlib import nullcontext
from unittest import mock

import numpy as np
import pytest
import torch
from torch._subclasses.fake_tensor import FakeTensor, FakeTensorMode

from sentmask.attention import mixed_attention_outputs
from sumlab.ops.cuda_graph import CudaGraphPool
from sumlab.ops.packing import Packing
from sumlab.ops.routes import FastRoute
from tests import tiny
from tests.backbones import create_label_groups, create_sources, create_token_model, search_token_ids
from tests.cuda_simulation import simulate_cuda_graphs, simulate_flash_attention

KINDS = ["bart", "t5", "qwen3"]
SOURCES, LABEL_GROUPS = create_sources(), create_label_groups()
STRATEGIES = [{"beams": 4}, {"beams": 8, "diversity_penalty": 1}, {"beams": 4, "do_sample": True, "top_p": 0.9}]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("strategy", "is_packed"), [*zip(STRATEGIES, [False, True, True], strict=True)])
def test_graphed_search_equals_eager_search(kind, strategy, is_packed):
    model, sources = create_token_model(tiny.create_hf_model(kind)), create_sources(6, 25)
    expected = search_token_ids(model, sources, max_length=30, **strategy)
    with simulate_cuda_graphs() as traces, simulate_flash_attention() if is_packed else nullcontext():
        assert search_token_ids(model, sources, max_length=30, **strategy) == expected
    assert 0 < len(traces) < 8


@pytest.fixture
def create_fake_model(monkeypatch):
    """Move a model to a device as fake tensors, with every CUDA route enabled. Any host read raises an error."""

    def create_model(kind, device, dtype, dropout=None, **machine):
        model = create_token_model(
            tiny.create_hf_model(kind, **tiny.FLASH_SIZES), dropout, precision="bfloat16", **machine
        )
        fake_mode.__enter__()
        for module in model.modules():
            for tensors in (module._parameters, module._buffers):
                for name, tensor in tensors.items():
                    if tensor is not None:
                        tensor_dtype = dtype if tensor.is_floating_point() else tensor.dtype
                        options = {"device": device, "dtype": tensor_dtype, "requires_grad": tensor.requires_grad}
                        tensors[name] = torch.empty(tensor.shape, **options)
        return model

    def list_indices(tensor):
        return np.arange(tensor.numel()).reshape(tensor.shape).tolist()

    fake_mode = FakeTensorMode()
    monkeypatch.setattr(FastRoute, "is_enabled", lambda route, device: route.name != "oneDNN")
    monkeypatch.setattr(CudaGraphPool, "capture_graph", lambda pool, function, device: function)
    monkeypatch.setattr(FakeTensor, "pin_memory", lambda tensor: tensor, raising=False)
    monkeypatch.setattr(FakeTensor, "tolist", list_indices)  # the search reads its results once, at the end
    monkeypatch.setattr("torch.nn.attention.varlen._should_use_cudnn", lambda device_index: False)
    monkeypatch.setattr(torch.cuda.amp.common, "amp_definitely_not_available", lambda: False)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda: True)
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda device: mock.Mock(total_memory=2**34))
    yield create_model
    fake_mode.__exit__(None, None, None)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("strategy", STRATEGIES)
def test_search_runs_on_fake_cuda_tensors_without_synchronizing(create_fake_model, kind, strategy):
    model = create_fake_model(kind, "cuda:0", torch.float32)
    results = search_token_ids(model, SOURCES, max_length=4, **strategy)
    assert [len(hypotheses) for hypotheses in results] == [strategy["beams"]] * 3


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("attention", [None, mixed_attention_outputs])
def test_cache_compaction_runs_on_fake_cuda_tensors(create_fake_model, monkeypatch, kind, attention):
    model = create_fake_model(kind, "cuda:0", torch.float32)
    monkeypatch.setattr("sumlab.engine.decoder_state.PRUNE_INTERVAL", 1)
    monkeypatch.setattr(FakeTensor, "__int__", lambda tensor: 1, raising=False)
    lengths = [len(source.token_ids) for source in SOURCES]
    monkeypatch.setattr(
        Packing, "from_mask", lambda mask: Packing(mask, mask.new_zeros(sum(lengths[: len(mask)]), dtype=torch.long))
    )
    with model.inference_mode():
        state = model.backbone.create_decoder_state(model.backbone.encode_sources(SOURCES, attention), 4, 2)
        for document_count in (3, 2):
            state.select_documents(torch.arange(document_count, device=model.device))
            tokens = torch.zeros(document_count, 4, dtype=torch.long, device=model.device)
            log_probs = state.decode_step(tokens, tokens, Packing(tokens == 0, None))
    assert (log_probs.shape, log_probs.dtype, log_probs.device.type) == ((8, 43), torch.float32, "cuda")


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("dropout", "attention"), [(0.0, None), (0.1, None), (0.1, mixed_attention_outputs)])
def test_scoring_runs_on_fake_cuda_tensors_without_synchronizing(create_fake_model, kind, dropout, attention):
    model = create_fake_model(kind, "cuda:0", torch.float32, dropout).train()
    model.source_attention = attention
    with model.autocast():
        log_probs = model.score_labels(SOURCES, LABEL_GROUPS).log_probs
    assert (log_probs.shape[:2], log_probs.dtype, log_probs.device.type) == ((3, 5), torch.float32, "cuda")


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("dropout", [0.0, 0.1])
def test_backward_pass_runs_on_fake_meta_tensors(create_fake_model, monkeypatch, kind, dropout):
    """Autograd needs a driver for fake CUDA tensors. The meta device has no autocast, so the weights are bfloat16."""
    model = create_fake_model(kind, "meta", torch.bfloat16, dropout).train()
    monkeypatch.setattr(torch, "is_autocast_enabled", lambda *device_type: False)
    loss = model.score_labels(SOURCES, LABEL_GROUPS).smoothed_losses(0.1).sum()
    gradients = torch.autograd.grad(loss, [*model.parameters()], allow_unused=True)
    assert {(gradient.device.type, gradient.dtype) for gradient in gradients if gradient is not None} == {
        ("meta", torch.bfloat16)
    }
