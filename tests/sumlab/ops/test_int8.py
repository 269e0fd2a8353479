from functools import partial

import pytest
import torch

from gecsum.config import ContrastiveConfig
from gecsum.objective import ContrastiveObjective
from sumlab.config.machine import MachineConfig
from sumlab.ops.int8 import INT8_LINEAR, compute_int8_linear, compute_refined_logits, pack_int8_weight
from sumlab.ops.routes import compute_relative_error
from tests import tiny
from tests.backbones import create_label_groups, create_sources, create_token_model, search_token_ids

pytestmark = pytest.mark.skipif(not torch.backends.quantized.supported_engines.count("fbgemm"), reason="needs FBGEMM")


def score_without_gradients(model):
    with model.inference_mode():
        return model.score_labels(create_sources(), create_label_groups()).log_probs


def create_operands():
    generator = torch.Generator().manual_seed(0)
    return [torch.randn(shape, generator=generator) for shape in [(8, 256), (500, 256), (500,)]]


def test_the_largest_products_do_not_saturate():
    # The rotation turns (x, 0) into two equal features, so both products are at the limit of the range.
    outputs = compute_int8_linear(torch.tensor([[255.0, 0]]), pack_int8_weight(torch.tensor([[127.0, 0]])), None)
    assert outputs.item() == pytest.approx(255 * 127)


def test_a_large_row_does_not_reduce_the_accuracy_of_the_others():
    inputs, weight, bias = create_operands()
    inputs[0] *= 1000
    outputs = compute_int8_linear(inputs, pack_int8_weight(weight), bias)
    assert compute_relative_error(outputs[1:], inputs[1:] @ weight.T + bias) < 0.02


def test_an_outlier_feature_does_not_erase_the_others():
    """Without the rotation, the step would be 100 / 127, and the relative error 0.79 / sqrt(12) = 0.23."""
    inputs, weight, _ = create_operands()
    inputs[:, 0], weight[:, 0] = 100, 0
    assert compute_relative_error(compute_int8_linear(inputs, pack_int8_weight(weight), None), inputs @ weight.T) < 0.12


def test_the_largest_logits_equal_float32s():
    hidden, weight, bias = create_operands()
    estimate_logits = partial(compute_int8_linear, weight=pack_int8_weight(weight), bias=bias)
    logits = compute_refined_logits(estimate_logits, weight, bias, hidden)
    torch.testing.assert_close(logits.topk(32), (hidden @ weight.T + bias).topk(32))


@pytest.mark.parametrize("kind", ["bart", "flan-t5", "llama"])
def test_inference_is_close_to_float32_and_training_is_exact(kind):
    hf_model = tiny.create_hf_model(kind).float()
    exact_model, model = create_token_model(hf_model), create_token_model(hf_model, precision="int8")
    expected = score_without_gradients(exact_model)
    assert 1e-4 < compute_relative_error(score_without_gradients(model), expected) < 0.05
    torch.testing.assert_close(model.score_labels(create_sources(), create_label_groups()).log_probs, expected)
    torch.testing.assert_close(score_without_gradients(model.copy_frozen()), expected)
    assert INT8_LINEAR.is_enabled(model.device)


def test_search_follows_weight_updates():
    model = create_token_model(tiny.create_hf_model("flan-t5").float(), precision="int8")
    search_token_ids(model, create_sources(), max_length=8)
    for weight in model.parameters():
        weight.data.neg_()
    expected = search_token_ids(
        create_token_model(model.backbone.hf_model, precision="int8"), create_sources(), max_length=8
    )
    assert search_token_ids(model, create_sources(), max_length=8) == expected


def test_the_reference_model_scores_in_the_policys_precision(small_model, sample, tmp_path):
    model = small_model.float().move_to_device(MachineConfig(device="cpu", precision="int8"))
    objective = ContrastiveObjective(model, sample[:2], ContrastiveConfig(loss="dpo"), 0, tmp_path)
    assert objective(objective.prepare_examples(0, tmp_path)[:])["kl"].item() == pytest.approx(0, abs=1e-6)
