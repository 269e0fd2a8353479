"""The CUDA routes on a GPU, compared with the CPU routes, which other tests compare with transformers."""

import copy
from itertools import chain

import pytest
import torch

from sentmask.attention import mixed_attention_outputs
from sumlab.config.machine import MachineConfig
from sumlab.engine.source_cache import PackedSourceCache
from sumlab.ops.attention import PACKED_ATTENTION, PACKED_ATTENTION_WITH_DROPOUT
from sumlab.ops.cuda_graph import CUDA_GRAPHS
from sumlab.ops.packing import Packing
from sumlab.ops.routes import compute_relative_error
from tests import tiny
from tests.backbones import (
    compute_gradients,
    create_label_groups,
    create_sources,
    create_token_model,
    flatten_gradients,
    search_token_ids,
)

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
DEVICE = "cuda"
KINDS = ["bart", "pegasus", "t5", "gpt2", "qwen3"]
STRATEGIES = [{"beams": 1}, {"beams": 4}, {"beams": 8, "diversity_penalty": 1}]


def create_models(kind, **machine):
    """Return one model in float32 on the CPU, in bfloat16 on the CPU, and in bfloat16 on the GPU."""
    return [
        create_token_model(
            tiny.create_hf_model(kind, **tiny.FLASH_SIZES).float(), device=device, precision=precision, **machine
        )
        for device, precision in [("cpu", "float32"), ("cpu", "bfloat16"), (DEVICE, "bfloat16")]
    ]


def compute_losses_and_gradient(model):
    with model.autocast():
        losses = model.score_labels(create_sources(), create_label_groups()).smoothed_losses(0.1)
    return losses.cpu(), flatten_gradients(compute_gradients(losses.sum(), model)).cpu()


def assert_gpu_error_is_comparable(expected, cpu_result, gpu_result):
    assert compute_relative_error(gpu_result, expected) < 3 * compute_relative_error(cpu_result, expected)


@pytest.mark.parametrize(
    "route", [PACKED_ATTENTION, PACKED_ATTENTION_WITH_DROPOUT, CUDA_GRAPHS], ids=lambda route: route.operation
)
def test_fast_route_passes_its_check_and_preserves_the_rng_state(route):
    device = torch.device(DEVICE, 0)
    if not route.is_supported(device):
        pytest.skip(f"{route.name} is not supported on this GPU")
    rng_states = torch.get_rng_state(), torch.cuda.get_rng_state(device)
    assert route.find_error(device) is None
    torch.testing.assert_close((torch.get_rng_state(), torch.cuda.get_rng_state(device)), rng_states)


@pytest.mark.parametrize("kind", ["bart", "flan-t5", "gpt2"])
@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("cuda_graphs", [True, False])
def test_search_equals_cpu_search(kind, strategy, cuda_graphs):
    model, sources = create_token_model(tiny.create_hf_model(kind)), create_sources(6, 25)
    expected = search_token_ids(model, sources, max_length=40, **strategy)
    model.move_to_device(MachineConfig(device=DEVICE, precision="float32", cuda_graphs=cuda_graphs))
    assert search_token_ids(model, sources, max_length=40, **strategy) == expected


def test_graphed_sampling_uses_the_weights_of_the_last_update():
    model = create_models("bart")[-1]
    optimizer, previous_samples = torch.optim.Adam(model.parameters(), 0.05, fused=True), None
    for _ in range(3):
        eager_model = copy.deepcopy(model).move_to_device(model.machine.model_copy(update={"cuda_graphs": False}))
        options = {"beams": 6, "do_sample": True, "max_length": 12}
        samples, expected = (search_token_ids(sampler, create_sources(), **options) for sampler in (model, eager_model))
        # The padded attention window changes the rounding, which can change a sample.
        assert sum(first == second for first, second in zip(chain(*samples), chain(*expected), strict=True)) >= 14
        assert samples != previous_samples
        previous_samples = samples
        compute_losses_and_gradient(model)
        optimizer.step()


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("machine", [{}, {"candidate_chunk": 2}, {"checkpoint_activations": True}])
def test_bfloat16_scoring_error_is_comparable_to_the_cpu_error(kind, machine):
    for results in zip(*map(compute_losses_and_gradient, create_models(kind, **machine)), strict=True):
        assert_gpu_error_is_comparable(*results)


@pytest.mark.parametrize("kind", KINDS)
def test_checkpointed_layers_replay_their_dropout(kind):
    gradients = []
    for checkpoint_activations in (False, True):
        model = create_models(kind, dropout=0.3, checkpoint_activations=checkpoint_activations)[-1].train()
        torch.manual_seed(0)
        gradients.append(compute_losses_and_gradient(model)[1])
    assert compute_relative_error(*gradients) < 0.02


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("attention", [None, mixed_attention_outputs], ids=["plain", "mixed"])
def test_bfloat16_decoding_error_is_comparable_to_the_cpu_error_across_compaction(kind, attention):
    def decode_random_tokens(model):
        generator, document_count, steps = torch.Generator().manual_seed(0), 3, []
        with model.inference_mode():
            source_cache = model.backbone.encode_sources(create_sources(), attention)
            is_packed = attention is None and kind in tiny.KINDS and PACKED_ATTENTION.is_enabled(model.device)
            assert isinstance(source_cache, PackedSourceCache) == is_packed
            state = model.backbone.create_decoder_state(source_cache, 8, 24)
            for depth in range(24):
                if depth == 5:
                    state.select_documents(torch.tensor([0, 2], device=model.device))
                    document_count = 2
                tokens, parent_indices = (
                    torch.randint(limit, (document_count, 8), generator=generator).to(model.device) for limit in (43, 8)
                )
                steps.append(state.decode_step(tokens, parent_indices, Packing(tokens >= 0, None)).cpu())
        return torch.cat(steps)

    assert_gpu_error_is_comparable(*map(decode_random_tokens, create_models(kind)))
