"""MTL-DA's classifier and objective, against transformers and against values derived by hand."""

import math

import pytest
import torch

from sumlab.config.loading import load_config
from sumlab.data.examples import Example, Split
from sumlab.train.gradient import GradientAccumulator
from sumlab_baselines.mtl_da.method import EntailmentModel, MtlDaObjective
from tests import tiny


@pytest.fixture
def create_objective(small_model, tmp_path):
    def create(split, *overrides):
        config = load_config("baselines/mtl-da-smoke", [*overrides, f"cache_dir={tmp_path}"])
        return MtlDaObjective(small_model, split, config).double()

    return create


@pytest.mark.parametrize("kind", ["bart", "t5"])
def test_the_classifier_reads_the_last_state_of_its_own_decoder(kind, wrap_hf_model):
    hf_model, pairs = tiny.create_hf_model(kind), tiny.draw_token_ids(3, 4, 9, 0)
    model = EntailmentModel(wrap_hf_model(hf_model)).double().eval()
    states = [
        hf_model(input_ids=ids, labels=ids, output_hidden_states=True).decoder_hidden_states[-1][0, -1]
        for ids in (torch.tensor([pair]) for pair in pairs)
    ]
    model.backbone.get_transformer().decoder.layers[0].norms[0].weight.data.zero_()  # the summarizing decoder's
    expected = model.heads.classifier(torch.stack(states))
    torch.testing.assert_close(model.classify_pairs(pairs), expected, atol=1e-5, rtol=0)


def test_half_of_the_pairs_have_another_examples_summary(create_objective, small_model, sample, tmp_path):
    objective = create_objective(sample, "finetuning={max_examples: 100, batch_size: 100}")
    batch = objective.prepare_examples(0, tmp_path)
    assert 35 <= sum(item.targets for item in batch) <= 65
    for item in batch:
        summary_ids = item.summaries[0][len(item.source.token_ids) :]
        assert (summary_ids == item.reference) == item.targets
        assert summary_ids in [other.reference for other in batch]


def test_a_pair_fits_the_models_positions(create_objective, tmp_path):
    split = Split.from_examples(Example(name, "q " * 2000, (name,)) for name in "ab")
    objective = create_objective(split)
    batch = objective.prepare_examples(0, tmp_path)
    assert [len(item.summaries[0]) for item in batch] == [1024, 1024]


def test_the_loss_weights_its_three_terms(create_objective, sample, tmp_path):
    objective = create_objective(sample, "finetuning={likelihood_weight: 0.75, sharing_weight: 0.1}")
    heads = objective.model.heads
    with torch.no_grad():
        heads.decoder_layers[0].norms[0].bias[:2] += torch.tensor([3, 4])
        heads.classifier[2].weight.zero_()
        heads.classifier[2].bias.fill_(0.5)
    means = GradientAccumulator(objective).accumulate(objective.prepare_examples(0, tmp_path))
    expected = 0.75 * means["likelihood"].item() + 0.25 * 0.5 + 0.1 * 5 * (math.exp(0.5) - 1)
    assert means["loss"].item() == pytest.approx(expected)
