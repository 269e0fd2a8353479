"""The public methods of a summarizer, and its export."""

import pytest
import torch
import transformers

import sumlab
from sumlab.base.errors import UserError
from sumlab.config.decoding import DecodingConfig
from sumlab.config.model import LoraConfig, ModelConfig
from sumlab.data.examples import Example, Split
from sumlab.models.loading import create_summarizer
from sumlab.models.truncation import measure_truncation


def generate_with_transformers(directory, texts):
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(directory)
    tokenizer = transformers.AutoTokenizer.from_pretrained(directory)
    tokens = model.generate(**tokenizer(texts, padding=True, truncation=True, return_tensors="pt"))
    return [text.strip() for text in tokenizer.batch_decode(tokens, skip_special_tokens=True)]


def reconfigure(model, **options):
    hf_tokenizer = model.preprocessor.tokenizer.hf_tokenizer
    return create_summarizer(model.backbone.hf_model, hf_tokenizer, ModelConfig(**options)).eval()


def test_the_token_limit_comes_from_the_model(small_model):
    [source] = small_model.preprocessor.tokenize_sources(["word " * 3000])
    assert (len(source.token_ids), source.is_truncated) == (1024, True)
    with pytest.raises(UserError, match="1024 positions"):
        small_model.summarize(["word"], max_length=2000)


def test_truncation_is_reported(small_model, tmp_path, caplog):
    model, long_text = reconfigure(small_model, max_source_tokens=12, max_summary_tokens=12), "word " * 30
    split = Split.from_examples(
        Example("", *pair) for pair in [("a", ["b"]), (long_text, [long_text]), ("c", [long_text])]
    )
    assert measure_truncation(model, split, tmp_path) == pytest.approx({"sources": 1 / 3, "references": 2 / 3})
    model.summarize(["a", long_text], max_length=4)
    assert "1 of 2 sources (50.0%)" in caplog.text


def test_results_keep_their_order_and_do_not_depend_on_the_batch(small_model, sample):
    texts = [example.source for example in sample[:5]] + [""]
    assert small_model.summarize(texts) == [small_model.summarize([text])[0] for text in texts]
    assert small_model.candidates(texts, count=3) == [small_model.candidates([text], count=3)[0] for text in texts]
    assert small_model.summarize([]) == []
    assert small_model.summarize([" "]) == [""]


def test_candidates_are_distinct_and_ordered_by_the_models_own_score(small_model, sample):
    text, options = sample[0].source, {"diversity_penalty": 0.3, "max_length": 6}
    [source] = small_model.preprocessor.tokenize_sources([text])
    [group] = small_model.generate([source], [0], DecodingConfig(beams=12, **options))
    scores = small_model.score_labels([source], [[candidate.token_ids for candidate in group]])
    # The first and the last token are forced, so the search counts them as certain.
    means = (scores.log_probs[0, :, 1:4].sum(1) / scores.mask[0].sum(1)).tolist()
    assert [candidate.score for candidate in group] == pytest.approx(means, abs=1e-5)
    expected = [*dict.fromkeys(candidate.text for _, candidate in sorted(zip(means, group, strict=True), reverse=True))]
    assert len(expected) < 12
    assert expected != [*dict.fromkeys(candidate.text for candidate in group)]
    assert small_model.candidates([text], count=12, **options) == [expected]


def test_generation_runs_without_dropout_and_keeps_the_mode(small_model, sample):
    model = reconfigure(small_model, dropout=0.5)
    expected = model.summarize([sample[0].source], max_length=12)
    assert model.train().summarize([sample[0].source], max_length=12) == expected
    assert model.training


def test_log_probs_are_per_label_and_differentiable(small_model):
    [values] = small_model.log_probs("The tap drips.", ["Fix it"])
    inputs = small_model.preprocessor.tokenizer.hf_tokenizer(
        "The tap drips.", text_target="Fix it", return_tensors="pt"
    )
    assert len(values) == inputs.labels.shape[1]
    assert values.requires_grad
    torch.testing.assert_close(
        -values.mean(), small_model.backbone.hf_model(inputs.input_ids, labels=inputs.labels).loss
    )


def test_a_prefix_option_equals_the_configured_prefix(small_model):
    expected = reconfigure(small_model, prefix="shorten this: ").candidates(["a"], max_length=10)
    model = reconfigure(small_model)
    assert model.candidates(["a"], max_length=10, prefix="shorten this: ") == expected
    assert model.candidates(["a"], max_length=10) != expected


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: model.summarize("one text"), "list of texts"),
        (lambda model: model.summarize([None]), "text 0 is None"),
        (lambda model: model.summarize(["a"], beam=2), "did you mean 'beams'"),
        (lambda model: model.candidates(["a"], count=0), "count must be >= 1, got 0"),
        (lambda model: model.candidates(["a"], diversity_penalty=1, do_sample=True), "is for beam search"),
    ],
)
def test_invalid_arguments_are_named(small_model, call, message):
    with pytest.raises(UserError, match=message):
        call(small_model)


@pytest.mark.parametrize("beams", [1, 3])
def test_an_export_gives_our_summaries_in_transformers(small_model, sample, tmp_path, beams):
    small_model.backbone.hf_model.generation_config.update(min_length=56, repetition_penalty=5.0)  # must not leak
    small_model.decoding = DecodingConfig(beams=beams, max_length=14, length_penalty=2, no_repeat_ngram=2)
    texts = [example.source for example in sample[:3]]
    small_model.save(str(tmp_path))
    expected = generate_with_transformers(tmp_path, texts)
    assert small_model.summarize(texts) == sumlab.load(tmp_path).summarize(texts) == expected
    assert len({path.stat().st_mode for path in tmp_path.iterdir()}) == 1


def test_an_export_keeps_its_sampling_settings(small_model, sample, tmp_path):
    small_model.decoding = DecodingConfig(max_length=10, do_sample=True, temperature=0.7, top_k=20, seed=3)
    small_model.save(tmp_path)
    assert sumlab.load(tmp_path).summarize([sample[0].source]) == small_model.summarize([sample[0].source])


def test_lora_trains_only_adapters_and_is_merged_on_export(small_model, tmp_path):
    before = small_model.log_probs("The tap drips.", ["Fix it"])[0]
    model = reconfigure(small_model, lora=LoraConfig(rank=2))
    model.log_probs("The tap drips.", ["Fix it"])[0].sum().backward()
    trained = {name: weight for name, weight in model.named_parameters() if weight.requires_grad}
    assert trained
    assert all("lora" in name and weight.grad is not None for name, weight in trained.items())
    torch.optim.SGD(trained.values(), 0.05).step()
    after = model.log_probs("The tap drips.", ["Fix it"])[0]
    assert not torch.allclose(before, after)
    model.decoding = DecodingConfig(max_length=10)
    model.save(tmp_path)
    torch.testing.assert_close(sumlab.load(tmp_path).log_probs("The tap drips.", ["Fix it"])[0], after)
    assert generate_with_transformers(tmp_path, ["The tap drips."]) == model.summarize(["The tap drips."])


def test_the_fingerprint_follows_the_weights_in_any_dtype(small_model):
    model = small_model.bfloat16()
    before = model.compute_fingerprint()
    assert model.compute_fingerprint() == before
    model.get_named_weights()["stock.model.shared.weight"].data[5, 0] += 1
    assert model.compute_fingerprint() != before
