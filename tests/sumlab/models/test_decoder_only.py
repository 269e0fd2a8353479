"""Decoder-only models: search, SentMask's mixture, training runs and the export."""

from dataclasses import replace
from functools import partial

import pytest
import torch
import transformers

import sumlab
from sentmask.attention import mixed_attention, mixed_attention_outputs
from sumlab.base.errors import UserError
from sumlab.config.decoding import DecodingConfig
from sumlab.config.model import ModelConfig
from sumlab.data.splits import load_splits
from sumlab.models.loading import create_summarizer, load_summarizer
from sumlab.models.preprocessors.base import Source
from tests import tiny
from tests.backbones import create_label_groups, create_sources, create_token_model, search_token_ids
from tests.cuda_simulation import simulate_cuda_graphs

TEXTS = ["The gate is locked at night.", "Lunch is at noon."]
CHAT_TEMPLATE = "{% for m in messages %}<s>{{ m.content }}</s>{% endfor %}{% if add_generation_prompt %}<s>{% endif %}"


@pytest.fixture
def save_checkpoint(tokenizer, tmp_path):
    def save(kind):
        directory = tmp_path / kind
        tiny.create_hf_model(kind, vocab_size=len(tokenizer)).float().save_pretrained(directory)
        tokenizer.save_pretrained(directory)
        if kind != "gpt2":
            (directory / "chat_template.jinja").write_text(CHAT_TEMPLATE)
        return directory

    return save


def test_label_mask_comes_from_lengths_when_pad_equals_eos():
    model = create_token_model(tiny.create_hf_model("qwen2", pad_token_id=2))
    assert model.score_labels(create_sources(1), [[[7, 2], [7, 8, 9, 2]]]).mask.sum(2).tolist() == [[2, 4]]


@pytest.mark.parametrize("kind", ["gpt2", "opt"])
def test_lengths_and_ngram_blocking_ignore_the_prompt(tokenizer, kind):
    model = create_summarizer(tiny.create_hf_model(kind), tokenizer).eval()
    source = Source("a", [token_id for first in range(3, 40) for token_id in (first, first, first)])
    options = {"beams": 1, "min_length": 4, "max_length": 4}
    [[unblocked]] = model.generate([source], [0], DecodingConfig(no_repeat_ngram=0, **options))
    [[candidate]] = model.generate([source], [0], DecodingConfig(no_repeat_ngram=3, **options))
    assert candidate.token_ids == unblocked.token_ids and len(candidate.token_ids) == 3
    log_probs = model.score_labels([source], [[candidate.token_ids]]).log_probs
    assert candidate.score == pytest.approx(log_probs.sum().item() / 3, abs=1e-5)
    # Every token occurs in the prompt, so blocking the prompt's unigrams would leave none.
    [[candidate]] = model.generate([source], [0], DecodingConfig(no_repeat_ngram=1, **options))
    assert len(set(candidate.token_ids)) == 3
    [candidates] = model.generate([source], [0], DecodingConfig(no_repeat_ngram=1, beams=tiny.VOCABULARY, max_length=2))
    assert [model.backbone.special_tokens.eos_ids[0]] in [candidate.token_ids for candidate in candidates]


def compute_mixed_log_probs(hf_model, source, labels, epsilon):
    """Run transformers with an attention function that mixes the weights of the queries that predict `labels`."""

    def attend(module, queries, keys, values, mask, scaling, **options):
        keys, values = (tensor.repeat_interleave(queries.shape[1] // keys.shape[1], 1) for tensor in (keys, values))
        logits = queries @ keys.mT * scaling
        causal_mask = torch.ones(logits.shape[2:], dtype=torch.bool).tril()[None, None]
        weights = mixed_attention(logits, selected, 1, causal_mask)
        weights[:, :, -len(labels) :] = mixed_attention(logits, selected, epsilon, causal_mask)[:, :, -len(labels) :]
        return (weights @ values).transpose(1, 2).contiguous(), None

    selected = torch.tensor([source.selected + [True] * (len(labels) - 1)])
    transformers.AttentionInterface.register("mixed", attend)
    hf_model.set_attn_implementation("mixed")
    logits = hf_model(torch.tensor([source.token_ids + labels[:-1]])).logits[0, -len(labels) :]
    return logits.log_softmax(-1)[range(len(labels)), labels]


@pytest.mark.parametrize("kind", ["gpt2", "llama"])
@torch.no_grad()
def test_mixed_attention_applies_from_the_summary_to_the_document(kind):
    model = create_token_model(tiny.create_hf_model(kind))
    model.source_attention = partial(mixed_attention_outputs, epsilon=0.3)
    sources = [
        replace(source, selected=[(len(source.token_ids) - index) % 3 == 1 for index in range(len(source.token_ids))])
        for source in create_sources()
    ]
    groups = create_label_groups()
    log_probs = model.score_labels(sources, groups).log_probs
    greedy_ids = search_token_ids(model, sources, beams=1, max_length=12, no_repeat_ngram=0)
    with simulate_cuda_graphs():
        assert search_token_ids(model, sources, beams=1, max_length=12, no_repeat_ngram=0) == greedy_ids
    for document, source in enumerate(sources):
        compute_expected = partial(compute_mixed_log_probs, model.backbone.hf_model, source, epsilon=0.3)
        for row, labels in zip(log_probs[document], groups[document], strict=False):
            torch.testing.assert_close(row[: len(labels)], compute_expected(labels), atol=1e-5, rtol=0)
        [[*prefix, last_id]] = greedy_ids[document]
        alternatives = [[*prefix, token_id] for token_id in range(tiny.VOCABULARY)]
        assert model.score_labels([source], [alternatives]).log_probs[0, :, -1].argmax() == last_id


@pytest.mark.parametrize(
    ("kind", "config", "overrides"),
    [
        ("gpt2", "gecsum/smoke", ["model.lora={rank: 2}"]),
        ("qwen3", "gecsum/smoke", ["contrastive.scorer={one_way: 1, rouge: 1}", "model.prompt='In short: {source}'"]),
        ("qwen2", "gecsum/smoke", ["contrastive.loss=dpo", "model.lora={rank: 2}"]),
        ("mistral", "gecsum/smoke", ["contrastive.loss=policy_gradient", "contrastive.candidates.do_sample=true"]),
        ("llama", "sentmask/smoke", []),
        ("gemma2", "gecsum/smoke", ["machine.checkpoint_activations=true"]),
        ("led", "gecsum/smoke", ["model.lora={rank: 2}"]),
    ],
)
def test_run_exports_a_model_that_repeats_its_predictions(save_checkpoint, tmp_path, kind, config, overrides):
    settings = [
        "data.limit={train: 4, validation: 2, test: 2}",
        "likelihood.epochs=1",
        f"cache_dir={tmp_path / 'cache'}",
    ]
    run = sumlab.run(
        config, f"model.name={save_checkpoint(kind)}", f"output_dir={tmp_path / 'run'}", *settings, *overrides
    )
    rows = list(run.predictions)
    sources = [example.source for example in load_splits(run.load_config().data, tmp_path / "cache")["test"]]
    assert sumlab.load(tmp_path / "run").summarize(sources) == [row["prediction"] for row in rows]


def test_sentmask_refuses_a_generic_backbone_before_the_extractor_trains(save_checkpoint, tmp_path):
    settings = [
        f"model.name={save_checkpoint('opt')}",
        f"output_dir={tmp_path / 'run'}",
        f"cache_dir={tmp_path / 'cache'}",
    ]
    with pytest.raises(UserError, match="takes no sentence mask"):
        sumlab.run("sentmask/smoke", *settings)
    assert not list(tmp_path.glob("run/**/*.safetensors"))


@pytest.mark.parametrize("kind", ["gpt2", "llama"])
def test_export_with_merged_adapters_generates_our_summaries_in_transformers(save_checkpoint, tmp_path, kind):
    model = load_summarizer(ModelConfig(name=str(save_checkpoint(kind)), lora={"rank": 2})).eval()
    for name, weight in model.named_parameters():
        assert weight.requires_grad == ("lora" in name)
        if "lora_B" in name:
            torch.nn.init.normal_(weight, std=0.1)
    model.decoding = DecodingConfig(beams=3, min_length=4, max_length=9, no_repeat_ngram=0)
    model.save(tmp_path / "export")
    assert sumlab.load(tmp_path / "export").decoding == model.decoding
    hf_model = transformers.AutoModelForCausalLM.from_pretrained(tmp_path / "export")
    for source in model.preprocessor.tokenize_sources(TEXTS):
        expected = hf_model.generate(torch.tensor([source.token_ids]))[0, len(source.token_ids) :].tolist()
        assert model.generate([source], [0], model.decoding)[0][0].token_ids == expected


def test_smollm2_search_equals_transformers():
    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    model, hf_model = (
        sumlab.load(name, device="cpu"),
        transformers.AutoModelForCausalLM.from_pretrained(name, dtype="float32"),
    )
    sources = model.preprocessor.tokenize_sources(TEXTS)
    for beams in (1, 3):
        options = {"max_length": 7, "early_stopping": beams > 1}
        expected = tiny.search_with_transformers(
            hf_model, [source.token_ids for source in sources], num_beams=beams, num_return_sequences=beams, **options
        )
        assert search_token_ids(model, sources, beams=beams, no_repeat_ngram=0, **options) == expected
