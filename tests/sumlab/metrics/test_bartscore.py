import pytest
import torch
from transformers import AutoTokenizer, BartConfig, BartForConditionalGeneration

from sumlab.metrics import bartscore, evaluate
from sumlab.metrics.bartscore import BartScore

MAX_POSITIONS = 32


@pytest.fixture(scope="module")
def tokenizer():
    return AutoTokenizer.from_pretrained("roberta-base")  # BART's vocabulary


@pytest.fixture(scope="module")
def hf_model(tokenizer):
    torch.manual_seed(0)
    sizes = {"layers": 1, "attention_heads": 2, "ffn_dim": 16}
    stacks = {f"{stack}_{name}": size for stack in ("encoder", "decoder") for name, size in sizes.items()}
    config = BartConfig(
        vocab_size=len(tokenizer), d_model=8, max_position_embeddings=MAX_POSITIONS, init_std=0.5, **stacks
    )
    return BartForConditionalGeneration(config).eval()


@pytest.fixture(scope="module")
def scorer(hf_model, tokenizer, tmp_path_factory):
    directory = tmp_path_factory.mktemp("bart")
    hf_model.save_pretrained(directory)
    tokenizer.save_pretrained(directory)
    return BartScore(str(directory))


def test_score_equals_the_negated_transformers_loss(scorer, hf_model, tokenizer):
    def encode_text(text):
        return tokenizer(text, truncation=True, max_length=MAX_POSITIONS, return_tensors="pt").input_ids

    predictions = ["A cat sat.", "It rained.", "A cat sat.", "", "word " * 2000, "Short"]
    references = ["The cat is on the mat.", "Rain", "Dogs bark", "A cat", "Short", "word " * 2000]
    pairs = zip(predictions, references, strict=True)
    expected = [
        -hf_model(encode_text(prediction), labels=encode_text(reference)).loss.item() for prediction, reference in pairs
    ]
    assert scorer(predictions, references) == pytest.approx(expected, abs=1e-4)
    assert scorer([], []) == []


def test_evaluate_maximizes_over_references_and_records_the_direction(scorer, monkeypatch):
    monkeypatch.setattr(bartscore, "load_system", lambda name, machine: scorer.model)
    result = evaluate(["A cat"], [["Dogs bark", "The cat sat"]], metrics=["bartscore"])
    assert result.metrics["bartscore"] == pytest.approx(max(scorer(["A cat"] * 2, ["Dogs bark", "The cat sat"])))
    assert "reference-given-prediction" in result.signature
