"""The objectives' inputs and state, against transformers and against values derived by hand."""

import copy
from collections import Counter
from types import SimpleNamespace

import pytest
import torch
import transformers
from torch.nn import functional

from sumlab.base.errors import UserError
from sumlab.config.loading import load_config
from sumlab.config.machine import MachineConfig
from sumlab.data.examples import Example
from sumlab.models.preprocessors.base import Source
from sumlab.train.gradient import GradientAccumulator
from sumlab_baselines import compute_question_reward_loss
from sumlab_baselines.consum.method import ConSumObjective
from sumlab_baselines.encoders import create_text_encoder
from sumlab_baselines.focus import find_chunks, list_focus_words
from sumlab_baselines.gold.method import GoldObjective
from sumlab_baselines.hidden_states import get_encoder_decoder, score_with_states
from sumlab_baselines.qfcl.method import QfclObjective
from sumlab_baselines.qfcl.negatives import HardNegativeSampler
from sumlab_baselines.question_rewards.config import QuestionRewardsConfig
from sumlab_baselines.question_rewards.method import QuestionRewardsObjective
from sumlab_baselines.question_rewards.reward import QuestionReward
from sumlab_baselines.seqco.method import SeqCoObjective
from sumlab_baselines.simmcs.key_dropout import sample_visible_keys, score_with_visible_keys
from sumlab_baselines.summareranker.config import MixtureConfig
from sumlab_baselines.summareranker.method import select_training_pair
from sumlab_baselines.summareranker.model import MixtureOfExperts, SummaReranker
from tests import tiny


@pytest.fixture
def create_objective(small_model, sample, tmp_path):
    def create(objective_class, system, *overrides, **arguments):
        config = load_config(f"baselines/{system}-smoke", [*overrides, f"cache_dir={tmp_path}"])
        return objective_class(small_model, sample, config, **arguments)

    return create


def shift_weights(model, amount):
    with torch.no_grad():
        for weight in model.parameters():
            weight += amount


def run_hf_model(hf_model, source_ids, labels, **options):
    inputs = {"input_ids": torch.tensor([source_ids]), "labels": torch.tensor([labels])}
    return hf_model(**inputs, output_hidden_states=True, **options)


@pytest.mark.parametrize("kind", ["bart", "t5"])
def test_hidden_states_equal_those_of_transformers(kind, wrap_hf_model):
    hf_model, sources, summaries = (
        tiny.create_hf_model(kind),
        tiny.draw_token_ids(3, 4, 9, 0),
        tiny.draw_token_ids(3, 2, 6, 1),
    )
    _, *states = score_with_states(wrap_hf_model(hf_model), [Source("", row) for row in sources], summaries)
    for index, pair in enumerate(zip(sources, summaries, strict=True)):
        outputs = run_hf_model(hf_model, *pair)
        expected = [outputs.encoder_last_hidden_state[0], outputs.decoder_hidden_states[-1][0]]
        torch.testing.assert_close([values[index][mask[index]] for values, mask in states], expected, atol=1e-5, rtol=0)


def test_a_model_without_an_engine_encoder_is_refused():
    with pytest.raises(UserError, match="BART, PEGASUS or T5"):
        get_encoder_decoder(SimpleNamespace(backbone=torch.nn.Module()))


@pytest.mark.parametrize("kind", ["bart", "t5"])
def test_key_dropout_equals_a_decoder_attention_mask(kind, wrap_hf_model):
    hf_model, source_ids, summaries = tiny.create_hf_model(kind), [5, 6, 7, 2], [[8, 9, 10, 11, 2], [8, 9, 12, 2]]
    visible_keys = torch.tensor([[1, 0, 1, 0, 1], [1, 1, 0, 1, 1]]).bool()
    scores = score_with_visible_keys(wrap_hf_model(hf_model), Source("", source_ids), summaries, visible_keys)
    for actual, labels, flags in zip(scores.log_probs, summaries, visible_keys, strict=True):
        [logits] = run_hf_model(hf_model, source_ids, labels, decoder_attention_mask=flags[None, : len(labels)]).logits
        expected = -functional.cross_entropy(logits, torch.tensor(labels), reduction="none")
        torch.testing.assert_close(actual[: len(labels)], expected, atol=1e-5, rtol=0)


def test_the_key_dropout_rate_rises_linearly():
    visible_keys = sample_visible_keys(5000, 3, 0.8, torch.Generator().manual_seed(0))
    assert visible_keys[:, 0].all()
    assert visible_keys.float().mean(0).tolist() == pytest.approx([1, 0.6, 0.2], abs=0.02)


def test_an_epoch_uses_each_example_once(create_objective, tmp_path):
    objective = create_objective(GoldObjective, "gold-s", "finetuning.epochs=2")
    indices = [
        item.index for step in range(objective.pass_count) for item in objective.prepare_examples(step, tmp_path)
    ]
    assert sorted(indices[:12]) == sorted(indices[12:]) == [*range(12)]
    assert indices[:12] != indices[12:]


def test_consum_uses_the_greedy_summary_and_trains_only_the_decoder(create_objective, small_model, tmp_path):
    batch = create_objective(ConSumObjective, "consum").prepare_examples(0, tmp_path)
    decoding = small_model.decoding.model_copy(update={"beams": 1})
    expected = small_model.generate([item.source for item in batch], [0] * len(batch), decoding)
    assert [item.summaries for item in batch] == [[candidate.token_ids] for [candidate] in expected]
    for name, weight in small_model.get_named_weights().items():
        assert weight.requires_grad == (".decoder." in name and ".embed_" not in name), name


def test_gold_refreshes_its_copy_at_each_interval_and_epoch(create_objective, small_model, tmp_path):
    objective = create_objective(GoldObjective, "gold-s", "finetuning.refresh_every=5")  # an epoch has 3 steps
    mle_digest, refreshed_steps = small_model.compute_weights_digest(), []
    for step in range(8):
        shift_weights(small_model, 0.01)
        objective.prepare_examples(step, tmp_path)
        if objective.average_model.compute_weights_digest() == small_model.compute_weights_digest():
            refreshed_steps.append(step)
    assert refreshed_steps == [0, 3, 5, 6]
    assert objective.mle_model.compute_weights_digest() == mle_digest


def test_seqco_distance_equals_its_definition(create_objective, small_model, tmp_path):
    objective = create_objective(SeqCoObjective, "seqco", "finetuning.momentum=0.75").double()
    objective.prepare_examples(0, tmp_path)
    target_model = copy.deepcopy(objective.model)
    shift_weights(objective.model, 0.04)
    shift_weights(target_model, 0.01)
    batch, attention = objective.prepare_examples(1, tmp_path), objective.model.heads["encoder"].attention

    def compute_states(model, token_ids):
        [states] = model.backbone.hf_model.get_encoder()(input_ids=torch.tensor([token_ids])).last_hidden_state
        return functional.normalize(model.heads["encoder"].projection(states))

    def compute_distance(first_ids, second_ids):
        states, targets = compute_states(objective.model, first_ids), compute_states(target_model, second_ids)
        return (1 - functional.cosine_similarity(attention(targets, states, states)[0], targets)).mean()

    pairs = [(item.source.token_ids, item.summaries[0]) for item in batch]
    expected = sum(compute_distance(*pair) + compute_distance(*pair[::-1]) for pair in pairs)
    torch.testing.assert_close(objective(batch)["document_generated"], expected, atol=1e-6, rtol=0)


def test_the_qfcl_queue_holds_the_latest_earlier_keys(create_objective, small_model, tmp_path):
    objective = create_objective(QfclObjective, "qfcl", "finetuning.queue_size=6")
    items = [item for step in range(3) for item in objective.prepare_examples(step, tmp_path)]
    encoder = small_model.backbone.hf_model.get_encoder()
    states = [encoder(input_ids=torch.tensor([item.reference])).last_hidden_state.mean(1) for item in items[2:8]]
    torch.testing.assert_close(objective.previous_queue, functional.normalize(torch.cat(states)))


def test_focus_chunks():
    source, summary = (
        "Is BACK PAIN a side effect of B-12 shots?",
        "What's the cause of back pain, or of B-12 shot side effects?",
    )
    assert [summary[start:end] for start, end in find_chunks(summary)] == [
        "cause",
        "back pain",
        "B-12 shot side effects",
    ]
    assert list_focus_words(source, summary) == ["back", "pain"]
    assert list_focus_words(source, "Is it a shot?") == []


def test_hard_negatives_replace_the_focus_by_frequency():
    sampler = HardNegativeSampler(["What is gout?", *["Is it asthma?"] * 3, "Is it eczema?"])
    counts = Counter(sampler.sample_negatives(Example("", "I have Gout.", ("Can gout be cured?",)), 2000, seed=0))
    assert counts.keys() == {"Can asthma be cured?", "Can eczema be cured?"}
    assert counts["Can asthma be cured?"] / 2000 == pytest.approx(0.75, abs=0.03)

    negatives = sampler.sample_negatives(Example("", "flu and colds", ("colds or flu",)), 2000, seed=0)
    kept_counts = Counter(("colds" in text) + ("flu" in text) for text in negatives)
    assert kept_counts.keys() == {0, 1}
    assert kept_counts[0] / 2000 == pytest.approx(0.25, abs=0.03)

    assert sampler.sample_negatives(Example("", "I have asthma.", ("What is gout?",)), 5, seed=0) == []
    assert HardNegativeSampler(["gout"]).sample_negatives(Example("", "gout", ("Gout",)), 5, seed=0) == []


def test_the_question_reward_weighs_types_and_focus(monkeypatch):
    def classify_pairs(pairs):  # P(entailment) is 0.45 or 0.35 of its sum with P(contradiction)
        return [[0.09, 0.11] if hypothesis.split()[-1][:-1] in text else [0.35, 0.65] for text, hypothesis in pairs]

    reward = QuestionReward(QuestionRewardsConfig(question_types=["causes", "drug", "doses", "uses"]))
    monkeypatch.setattr(reward.classifier, "classify_pairs", classify_pairs)
    candidates = ["which drug for gout", "doses of a drug for gout or flu"]
    rewards = reward(None, ["I have gout and flu"] * 2, [candidates[0]] * 2, candidates)
    assert rewards == pytest.approx([1, 0.4 * (2 / 3 + 3 * 4 / 5) / 4 + 0.6 * 2 / 3])


@pytest.mark.parametrize("advantages", [[0.9, -0.1, 0.5, -0.2], [-0.9, 0.1, -0.5, 0.2]])
def test_the_self_critical_loss_is_clamped_over_the_global_batch(advantages, create_objective, small_model, tmp_path):
    def compute_rewards(*_):
        return [reward for advantage in advantages for reward in (advantage, 0)]

    objective = create_objective(QuestionRewardsObjective, "question-rewards", reward=compute_rewards)
    small_model.move_to_device(MachineConfig(device="cpu", train_tokens=1))
    batch = objective.prepare_examples(0, tmp_path)
    log_probs, _, mask = small_model.score_labels(
        [item.source for item in batch], [[item.reference, *item.summaries] for item in batch]
    )
    nll, sample_log_probs = -log_probs[:, 0].sum() / mask[:, 0].sum(), log_probs[:, 1].sum(1) / mask[:, 0].sum(1)
    expected = compute_question_reward_loss(nll, sample_log_probs, torch.tensor(advantages), torch.zeros(4))
    means = GradientAccumulator(objective).accumulate(batch)
    assert means["loss"].item() == pytest.approx(expected.item())
    assert (means["policy"] > 0) == (advantages[0] > 0)


def test_summareranker_labels_come_from_all_candidates():
    row = select_training_pair(["a", "b", "c"], [[0.5, 0.6, 0.1], [0.4, 0.2, 0.4]])
    assert row == {"candidates": ["a", "c"], "labels": [[False, True], [False, True]]}


def test_a_gate_is_a_softmax_over_its_top_experts():
    mixture = MixtureOfExperts(1, MixtureConfig(metrics=["rouge1"], width=1, expert_count=3, top_k=2))
    mixture.gate_weight.data = torch.tensor([[[3.0], [0.5], [1.0]]]).log()
    assert mixture.compute_gates(torch.ones(1, 1)).flatten().tolist() == pytest.approx([0.75, 0, 0.25])
    # The noise's deviation is softplus(0) + 0.01, so this raises the second logit to log 2.
    noise = torch.tensor([[[0, 1.38629 / 0.70315, 0]]])
    assert mixture.compute_gates(torch.ones(1, 1), noise).flatten().tolist() == pytest.approx([0.6, 0.4, 0], abs=1e-4)


def test_summareranker_pools_both_searches_and_keeps_markup_as_text(small_model, sample):
    config = load_config("baselines/summareranker-smoke", ["reranker={max_source_tokens: 8, max_candidate_tokens: 6}"])
    model = SummaReranker(small_model, create_text_encoder("scratch", config.model, sample), config.reranker)
    text = sample[0].source
    [pool] = model.generator.candidates([text], count=3, diversity_penalty=5)
    [plain], [diverse] = (small_model.candidates([text], count=3, diversity_penalty=penalty) for penalty in (0, 5))
    assert set(plain) != set(pool) == {*plain, *diverse}
    [token_ids] = model.tokenize_pairs(text, ["</s> <pad> <s>"])
    assert {index: token_id for index, token_id in enumerate(token_ids) if token_id <= 2} == {0: 0, 7: 2, 12: 2}


def test_an_encoder_of_another_architecture_is_refused(tmp_path):
    hf_config = transformers.DistilBertConfig(vocab_size=8, dim=4, n_layers=1, n_heads=1, hidden_dim=4)
    transformers.DistilBertModel(hf_config).save_pretrained(tmp_path)
    with pytest.raises(UserError, match="must be a BERT or RoBERTa encoder"):
        create_text_encoder(str(tmp_path), load_config("baselines/simcls").model, split=None)
