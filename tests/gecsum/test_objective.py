import copy
import math
from unittest import mock

import pytest
import torch

import gecsum
from gecsum.config import ContrastiveConfig
from gecsum.objective import ContrastiveObjective
from gecsum.scorers import information, one_way, two_way
from sumlab.config.machine import MachineConfig
from sumlab.config.model import LoraConfig, ModelConfig
from sumlab.models.loading import create_summarizer
from sumlab.train.gradient import GradientAccumulator

SAMPLES = {"count": 4, "do_sample": True}
POLICY = {
    "candidates": SAMPLES,
    "loss": "policy_gradient",
    "scorer": "one_way",
    "reference_weight": 0,
    "pseudo_weight": 0,
}


def compute_hf_log_probs(model, source, summary):
    inputs = model.preprocessor.tokenizer.hf_tokenizer(source, text_target=summary, return_tensors="pt")
    logits = model.backbone.hf_model(input_ids=inputs.input_ids, labels=inputs.labels).logits[0]
    return logits.log_softmax(1).gather(1, inputs.labels.T).detach()


def create_objective(model, sample, cache, fixed_candidates=None, **options):
    config = ContrastiveConfig(**{"round_size": 3, "candidates": {"count": 4}, "label_smoothing": 0.0} | options)
    return ContrastiveObjective(model, sample[:8], config, 0, cache, fixed_candidates)


def compute_terms(objective, batch):
    objective.zero_grad()
    return {name: value.item() for name, value in GradientAccumulator(objective).accumulate(batch).items()}


def get_gradient(model):
    return torch.cat([weight.grad.to_dense().flatten() for weight in model.parameters() if weight.grad is not None])


def compute_log_ratio_loss(scores, token_log_probs, ref_log_probs, qualities):
    return (token_log_probs - ref_log_probs).sum((1, 2)).mean() + qualities[:, 0].mean()


def test_self_scores_equal_transformers(small_model):
    references, candidates = ["Fix the tap", "Fix the tap", "Book a room"], ["Mend it", "The tap drips", "Mend it"]
    for index, (reference, candidate) in enumerate(zip(references, candidates, strict=True)):
        pairs = [(candidate, reference), (reference, candidate), ("", reference), ("", candidate)]
        forward, reverse, *alone = (compute_hf_log_probs(small_model, *pair) for pair in pairs)
        expected = [
            forward.mean(),
            (forward.mean() + reverse.mean()) / 2,
            1 - (forward.sum() + reverse.sum()) / torch.cat(alone).sum(),
        ]
        actual = [scorer(small_model, [], references, candidates)[index] for scorer in (one_way, two_way, information)]
        assert actual == pytest.approx([*map(float, expected)])


def test_candidates_are_sorted_and_duplicates_tie(small_model, sample, tmp_path):
    ranker, reference = create_objective(small_model, sample, tmp_path, scorer="rouge").ranker, sample[0].summary
    sources = small_model.preprocessor.tokenize_sources([sample[0].source])
    [row] = ranker.rank_candidates(sample[:1], sources, 0, [["zebra", reference, "zebra"]])
    assert (row["candidates"], row["qualities"]) == ([reference, "zebra", "zebra"], [1, 0, 0])
    assert row["recall"] == pytest.approx(compute_hf_log_probs(small_model, reference, reference).mean().item())


def test_the_stage_trains_on_equation_10(small_model, sample, tmp_path):
    objective = create_objective(small_model, sample, tmp_path, scorer="one_way", reduction="pairs", ranking_weight=7)
    batch = list(objective.prepare_examples(0, tmp_path))
    scores = small_model.score_labels(
        [item.source for item in batch], [[item.reference, *item.candidates] for item in batch]
    )
    expected = gecsum.gecsum_loss(
        scores.log_probs[:, 0],
        scores.mask[:, 0],
        scores.log_probs[:, 1:],
        scores.mask[:, 1:],
        torch.tensor([item.qualities for item in batch]),
        length_penalty=1,
        margin=0.02,
        gamma=7,
    )
    terms = compute_terms(objective, batch)
    assert expected.ranking > 0
    actual = [terms[name] for name in ("loss", "reference", "pseudo", "ranking")]
    assert actual == pytest.approx([part.item() for part in expected], rel=1e-5)


@pytest.mark.parametrize("term", ["reference", "pseudo", "ranking"])
def test_each_term_can_be_switched_off(small_model, sample, tmp_path, term):
    objective = create_objective(small_model, sample, tmp_path)
    batch = list(objective.prepare_examples(0, tmp_path))
    terms = compute_terms(objective, batch)
    other_terms = compute_terms(create_objective(small_model, sample, tmp_path, **{f"{term}_weight": 0}), batch)
    assert terms["loss"] - other_terms["loss"] == pytest.approx(terms[term], abs=2e-6)


def test_references_alone_give_the_likelihood_loss_and_generate_nothing(small_model, sample, tmp_path, monkeypatch):
    monkeypatch.setattr(small_model, "generate", None)
    objective = create_objective(small_model, sample, tmp_path, round_size=1, pseudo_weight=0, ranking_weight=0)
    [item] = objective.prepare_examples(0, tmp_path)
    [example] = [example for example in sample[:8] if example.source == item.source.text]
    expected = -compute_hf_log_probs(small_model, example.source, example.summary).mean().item()
    assert compute_terms(objective, [item])["loss"] == pytest.approx(expected, rel=1e-5)


def test_each_round_draws_without_replacement_and_a_second_pass_repeats_it(small_model, sample, tmp_path):
    objective = create_objective(small_model, sample, tmp_path, rounds=2, passes=2, round_size=5)
    first, repeat, second = (
        [item.source.text for item in objective.prepare_examples(index, tmp_path)] for index in range(3)
    )
    assert first == repeat != second
    assert len(set(first)) == len(set(second)) == 5


def test_a_short_round_hashes_no_weights_and_writes_no_file(small_model, sample, tmp_path, monkeypatch):
    objective = create_objective(small_model, sample, tmp_path, rounds=2, **POLICY)
    objective.prepare_examples(0, tmp_path)
    files = set(tmp_path.rglob("*"))
    monkeypatch.setattr(small_model, "compute_weights_digest", None)
    assert len(objective.prepare_examples(1, tmp_path)) == 3
    assert set(tmp_path.rglob("*")) == files


def test_a_cached_round_equals_an_uncached_one(small_model, sample, tmp_path, monkeypatch):
    options = POLICY | {"kl_weight": 0.1, "debias_length": True, "pseudo_weight": 1}
    expected = list(create_objective(small_model, sample, tmp_path, **options).prepare_examples(0, tmp_path))
    monkeypatch.setattr("gecsum.rounds.MAX_UNCACHED_ROUND_SIZE", 0)
    for _ in range(2):
        assert (
            list(create_objective(small_model, sample, tmp_path, **options).prepare_examples(0, tmp_path)) == expected
        )
        monkeypatch.setattr("sumlab.models.summarizer.Summarizer.generate", None)


def test_the_loss_uses_the_sampled_ids_and_the_reward_their_text(small_model, sample, tmp_path):
    preprocessor = small_model.preprocessor
    [item, *_] = create_objective(small_model, sample, tmp_path, **POLICY | {"scorer": "length"}).prepare_examples(
        0, tmp_path
    )
    texts = [preprocessor.decode_tokens(item.source, token_ids) for token_ids in item.candidates]
    assert item.candidates != preprocessor.tokenize_summaries(item.source, texts)
    assert item.qualities == [len(text.split()) for text in texts]


@pytest.mark.parametrize("average", ["token", "sequence"])
@pytest.mark.parametrize("machine", [{}, {"train_tokens": 1}, {"candidate_chunk": 1, "checkpoint_activations": True}])
def test_the_policy_gradient_does_not_depend_on_micro_batches(small_model, sample, tmp_path, average, machine):
    hf_model, hf_tokenizer = small_model.backbone.hf_model, small_model.preprocessor.tokenizer.hf_tokenizer
    hf_model.final_logits_bias[0, 2] = 4  # so that samples end at many lengths
    model = create_summarizer(hf_model, hf_tokenizer, ModelConfig(dropout=0.3)).move_to_device(
        MachineConfig(device="cpu", **machine)
    )
    model.decoding = small_model.decoding
    options = POLICY | {"loss_average": average, "candidates": SAMPLES | {"temperature": 0.8}}
    objective = create_objective(model, sample, tmp_path, **options).train()
    batch = list(objective.prepare_examples(0, tmp_path))
    terms, gradient = compute_terms(objective, batch), get_gradient(model)

    model.zero_grad()
    scores = small_model.eval().score_labels([item.source for item in batch], [item.candidates for item in batch], 0.8)
    advantages = gecsum.group_advantages(torch.tensor([item.qualities for item in batch]), "batch")
    expected = gecsum.policy_gradient_loss(scores.log_probs, scores.mask, advantages, average=average)
    expected.backward()
    assert terms["loss"] == pytest.approx(expected.item(), abs=1e-5)
    torch.testing.assert_close(gradient, get_gradient(model), atol=1e-5, rtol=1e-4)


def test_the_reference_loss_ignores_the_temperature_and_shares_the_encoder_pass(small_model, sample, tmp_path):
    options = POLICY | {"reference_weight": 1, "label_smoothing": 0, "candidates": SAMPLES | {"temperature": 0.5}}
    objective = create_objective(small_model, sample, tmp_path, **options).train()
    batch, backbone = list(objective.prepare_examples(0, tmp_path)), small_model.backbone
    with mock.patch.object(backbone, "encode_sources", wraps=backbone.encode_sources) as encode_sources:
        actual = objective(batch)["reference"]
    encode_sources.assert_called_once()
    scores = small_model.eval().score_labels([item.source for item in batch], [[item.reference] for item in batch])
    torch.testing.assert_close(actual, -scores.log_probs[scores.mask].sum())


def test_the_first_dpo_step_has_no_divergence_with_dropout_and_lora(small_model, sample, tmp_path):
    hf_model, hf_tokenizer = small_model.backbone.hf_model, small_model.preprocessor.tokenizer.hf_tokenizer
    model = create_summarizer(hf_model, hf_tokenizer, ModelConfig(dropout=0.1, lora=LoraConfig(rank=2)))
    model.decoding = small_model.decoding

    def perturb_adapters():
        for weight in filter(lambda weight: weight.requires_grad, model.parameters()):
            weight.data += 0.05 * torch.randn_like(weight)

    perturb_adapters()  # as a previous stage would
    options = POLICY | {"loss": "dpo", "rounds": 2, "candidates": SAMPLES | {"temperature": 0.5}}
    objective = create_objective(model, sample, tmp_path, **options).train()
    terms = compute_terms(objective, objective.prepare_examples(0, tmp_path)[:])
    assert (terms["loss"], terms["kl"]) == pytest.approx((math.log(2), 0), abs=1e-6)
    perturb_adapters()  # as the checkpoint of a resumed run would
    assert compute_terms(objective, objective.prepare_examples(1, tmp_path)[:])["kl"] > 1e-4


def test_a_frozen_scoring_model_ignores_updates(small_model, sample, tmp_path):
    candidates, initial_model = [["Mend it", "The tap drips"]] * 8, copy.deepcopy(small_model)
    objectives = [
        create_objective(model, sample, tmp_path, candidates, scoring_model=name)
        for model, name in [(initial_model, "current"), (small_model, "initial"), (small_model, "current")]
    ]
    small_model.backbone.hf_model.lm_head.weight.data *= 2
    expected, frozen, current = (objective.prepare_examples(0, tmp_path)[0].qualities for objective in objectives)
    assert frozen == expected != current


def test_a_plugin_loss_receives_the_inputs_that_it_names(small_model, sample, tmp_path):
    objective = create_objective(small_model, sample, tmp_path, loss=f"{__name__}:compute_log_ratio_loss")
    batch = objective.prepare_examples(0, tmp_path)[:]
    assert compute_terms(objective, batch)["ranking"] == pytest.approx(sum(item.qualities[0] for item in batch) / 3)


def test_documents_may_have_different_numbers_of_candidates(small_model, sample, tmp_path):
    candidates = [["Mend it", "The tap drips", "Call", "A room"][: 1 + index % 4] for index in range(8)]
    objective = create_objective(small_model, sample, tmp_path, candidates, round_size=8)
    batch = objective.prepare_examples(0, tmp_path)[:]
    expected = sum(compute_terms(objective, [item])["ranking"] for item in batch) / 8
    assert compute_terms(objective, batch)["ranking"] == pytest.approx(expected)
    assert expected > 0
