import pytest
import torch
from transformers import AutoTokenizer, BartConfig, BartForSequenceClassification

from sumlab.base.errors import UserError
from sumlab.metrics import MetricInputs, score_examples
from sumlab.metrics.entailment import Entailment

MAX_LENGTH = 48


@pytest.fixture(scope="module")
def hf_tokenizer():
    return AutoTokenizer.from_pretrained("roberta-base", model_max_length=MAX_LENGTH)


@pytest.fixture(scope="module")
def hf_model(hf_tokenizer):
    torch.manual_seed(0)
    sizes = {"layers": 1, "attention_heads": 2, "ffn_dim": 16}
    options = {f"{stack}_{name}": size for stack in ("encoder", "decoder") for name, size in sizes.items()}
    config = BartConfig(vocab_size=len(hf_tokenizer), d_model=8, init_std=0.5, num_labels=3, **options)
    return BartForSequenceClassification(config).eval()


@pytest.fixture
def create_metric(hf_model, hf_tokenizer, tmp_path):
    def create_metric(labels=("contradiction", "neutral", "entailment"), **options):
        hf_model.config.id2label = dict(enumerate(labels))
        hf_model.save_pretrained(tmp_path)
        hf_tokenizer.save_pretrained(tmp_path)
        return Entailment(tmp_path, **options)

    return create_metric


def compute_scores(metric, summaries, sources):
    inputs = MetricInputs(summaries, [[""]] * len(summaries), sources, ["entailment"])
    return metric.compute_scores(inputs).examples["entailment"]


def stub_classifier(monkeypatch, probabilities, **options):
    metric = Entailment(**options)
    monkeypatch.setattr(metric, "classify_pairs", lambda pairs: [probabilities(*pair) for pair in pairs])
    return metric


@pytest.mark.parametrize(
    ("labels", "index"), [(["contradiction", "neutral", "entailment"], 2), (["CONTRADICTION", "ENTAILMENT", "x"], 1)]
)
def test_scores_equal_the_transformers_model_at_the_labelled_index(
    create_metric, hf_model, hf_tokenizer, labels, index
):
    def compute_probability(premise, hypothesis):
        return hf_model(**hf_tokenizer(premise, hypothesis, return_tensors="pt")).logits.softmax(-1)[0, index].item()

    premises, hypotheses = ["The mill closed in May.", "It rained."], ["He died.", "The old mill is shut now."]
    maxima = [max(compute_probability(premise, hypothesis) for premise in premises) for hypothesis in hypotheses]
    metric = create_metric(labels)
    with torch.autocast("cpu", dtype=torch.bfloat16):
        scores = compute_scores(metric, [" ".join(hypotheses), hypotheses[0]], [" ".join(premises)] * 2)
    assert scores == pytest.approx([sum(maxima) / 2, maxima[0]], abs=1e-5)


def test_unnamed_labels_raise(create_metric):
    with pytest.raises(UserError, match="must include 'entailment'"):
        compute_scores(create_metric(["LABEL_0", "LABEL_1", "LABEL_2"]), ["A cat."], ["A dog."])


def test_model_without_a_classification_head_raises():
    with pytest.raises(UserError, match="must be an NLI classifier"):
        compute_scores(Entailment("roberta-base"), ["A cat."], ["A dog."])


def test_maximum_is_over_source_sentences(monkeypatch):
    matrix = {"a": {"x": 0.9, "y": 0.7}, "b": {"x": 0.1, "y": 0.2}}
    metric = stub_classifier(monkeypatch, lambda premise, hypothesis: [matrix[premise][hypothesis]])
    assert compute_scores(metric, ["x\ny"], ["a\nb"]) == pytest.approx([0.8])
    assert "contradiction:ignored" in metric.signature


def test_contradiction_has_its_own_maximum(monkeypatch):
    rows = {"a": [0.9, 0.05], "b": [0.1, 0.6]}
    metric = stub_classifier(monkeypatch, lambda premise, hypothesis: rows[premise], subtract_contradiction=True)
    assert compute_scores(metric, ["x", "", "...", "x"], ["a\nb", "a", "a", ""]) == pytest.approx([0.3, -1, -1, -1])
    assert "contradiction:subtracted" in metric.signature


def test_late_evidence_and_short_sentences_are_scored(monkeypatch):
    metric = stub_classifier(monkeypatch, lambda premise, hypothesis: [float(premise == hypothesis)])
    source = " ".join([*(f"Item {index} was sold." for index in range(1100)), "He died."])
    assert compute_scores(metric, ["He died.", ""], [source] * 2) == [1, 0]


def test_overlong_pair_truncates_only_the_premise(create_metric, hf_model, hf_tokenizer):
    premise, hypothesis = "word " * 2000, " ".join(["cat"] * 29 + ["dog"])
    hypothesis_ids = hf_tokenizer.encode(hypothesis, add_special_tokens=False)
    premise_ids = hf_tokenizer.encode(premise, add_special_tokens=False)[: MAX_LENGTH - 4 - len(hypothesis_ids)]
    expected = hf_model(torch.tensor([[0, *premise_ids, 2, 2, *hypothesis_ids, 2]])).logits.softmax(-1)[0, 2].item()
    metric = create_metric()
    assert compute_scores(metric, [hypothesis], [premise]) == pytest.approx([expected], abs=1e-5)
    assert 0 < compute_scores(metric, [premise], [premise])[0] < 1


def test_special_token_strings_stay_text(create_metric):
    # BART's classifier rejects a batch whose rows have different numbers of EOS tokens.
    rows = create_metric().classify_pairs([("a </s> b <mask>", "c <pad>"), ("a b", "c")])
    assert all(0 < probability < 1 for [probability] in rows)


def test_default_model_separates_supported_from_contradicted_summaries(real_data):
    source = "The ferry left Dover at noon. It carried forty passengers."
    summaries = ["A ferry departed from Dover.", "The ferry was empty."]
    supported, contradicted = score_examples("entailment", summaries, ["", ""], [source] * 2)
    assert supported > 0.9
    assert contradicted < 0.1
