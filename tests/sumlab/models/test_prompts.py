"""Prompts and labels for decoder-only models."""

import copy

import pytest
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors

from sumlab.base.errors import UserError
from sumlab.config.model import ModelConfig
from sumlab.models.preprocessors.prompt import PromptPreprocessor, resolve_prompt_limits

# Reduced versions of the models' own templates, over SmolLM2's special tokens.
LLAMA3_TEMPLATE = (
    "{{ bos_token }}Today: {{ date_string or strftime_now('%d %b %Y') }}\n{% for message in messages %}"
    "{{ message.role + '\n\n' + message.content | trim + '<|im_end|>' }}{% endfor %}"
    "{% if add_generation_prompt %}{{ 'assistant\n\n' }}{% endif %}"
)
QWEN3_TEMPLATE = (
    "{% for message in messages %}{{ '<|im_start|>' + message.role + '\n' + message.content + '<|im_end|>\n' }}"
    "{% endfor %}{% if add_generation_prompt %}{{ '<|im_start|>assistant\n' }}"
    "{% if enable_thinking is defined and enable_thinking is false %}{{ '<think>\n\n</think>\n\n' }}"
    "{% endif %}{% endif %}"
)
MISTRAL_TEMPLATE = (
    "{{ bos_token }}{% for message in messages %}{% if message.role == 'user' %}[INST] {{ message.content }} [/INST]"
    "{% else %}{{ ' ' + message.content + eos_token }}{% endif %}{% endfor %}"
)


@pytest.fixture(scope="module")
def chat_tokenizer():
    return transformers.AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")


@pytest.fixture(scope="module")
def gpt2_tokenizer():
    return transformers.AutoTokenizer.from_pretrained("openai-community/gpt2")


def create_preprocessor(hf_tokenizer, context_length=1024, eos_ids=None, **config):
    return PromptPreprocessor(
        hf_tokenizer, ModelConfig(**config), eos_ids or [hf_tokenizer.eos_token_id], context_length
    )


def tokenize_pair(preprocessor, text, summary):
    [source] = preprocessor.tokenize_sources([text])
    return source.token_ids, *preprocessor.tokenize_summaries(source, [summary])


def test_prompt_and_labels_equal_the_chat_template(chat_tokenizer):
    messages = [
        {"role": "user", "content": "Summarize the following text.\n\nNASA's café {closed}."},
        {"role": "assistant", "content": "It closed."},
    ]
    prompt, labels = tokenize_pair(create_preprocessor(chat_tokenizer), "NASA's café {closed}.", "It closed.")
    assert prompt == chat_tokenizer.apply_chat_template(messages[:1], add_generation_prompt=True)["input_ids"]
    assert prompt + labels == chat_tokenizer.apply_chat_template(messages)["input_ids"][:-1]  # a newline follows EOS


def test_labels_end_with_the_eos_token_that_ends_a_turn(chat_tokenizer):
    assert tokenize_pair(create_preprocessor(chat_tokenizer, eos_ids=[0, 2]), "a", "b")[1][-1] == 2
    assert tokenize_pair(create_preprocessor(chat_tokenizer, eos_ids=[0]), "a", "b")[1][-1] == 0


def test_bos_appears_once_and_only_if_the_model_has_one(chat_tokenizer):
    hf_tokenizer = copy.deepcopy(chat_tokenizer)
    hf_tokenizer.backend_tokenizer.post_processor = processors.TemplateProcessing(
        "<|im_start|> $A", special_tokens=[("<|im_start|>", 1)]
    )
    hf_tokenizer.chat_template = LLAMA3_TEMPLATE
    for chat_template in (False, True):
        prompt, _ = tokenize_pair(create_preprocessor(hf_tokenizer, chat_template=chat_template), "a", "b")
        assert (prompt[0], prompt.count(1)) == (1, 1)
    assert "26 Jul 2024" in hf_tokenizer.decode(prompt)
    assert 1 not in tokenize_pair(create_preprocessor(chat_tokenizer, chat_template=False), "a", "b")[0]


def test_empty_think_block_is_in_the_prompt_and_not_in_the_labels(chat_tokenizer, monkeypatch):
    monkeypatch.setattr(chat_tokenizer, "chat_template", QWEN3_TEMPLATE)
    prompt, labels = map(chat_tokenizer.decode, tokenize_pair(create_preprocessor(chat_tokenizer), "a", "Rain"))
    assert prompt.endswith("assistant\n<think>\n\n</think>\n\n")
    assert labels == "Rain<|im_end|>"


def test_space_before_the_summary_joins_its_first_token(gpt2_tokenizer, chat_tokenizer, monkeypatch):
    preprocessor = create_preprocessor(gpt2_tokenizer)
    prompt, labels = tokenize_pair(preprocessor, "It rained.", "Rain")
    assert (prompt[-1], labels) == (25, [10301, 50256])
    assert preprocessor.decode_tokens(None, labels) == "Rain"
    assert tokenize_pair(preprocessor, "It rained.", "")[1] == [50256]
    monkeypatch.setattr(chat_tokenizer, "chat_template", MISTRAL_TEMPLATE)
    assert (
        chat_tokenizer.decode(tokenize_pair(create_preprocessor(chat_tokenizer), "a", "Rain")[1]) == " Rain<|im_end|>"
    )


def test_space_is_not_doubled_by_a_sentencepiece_tokenizer():
    backend = Tokenizer(models.Unigram([("</s>", 0.0), ("▁", -1.0), ("▁a", -1.0), (":", -1.0)], unk_id=0))
    backend.pre_tokenizer, backend.decoder = pre_tokenizers.Metaspace(), decoders.Metaspace()
    hf_tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=backend, eos_token="</s>")
    assert tokenize_pair(create_preprocessor(hf_tokenizer, prompt="{source}: "), "a", "a") == ([2, 3], [2, 0])


@pytest.mark.parametrize("copy_preprocessor", [lambda preprocessor: preprocessor, copy.deepcopy])
def test_special_tokens_and_placeholders_in_texts_stay_text(chat_tokenizer, copy_preprocessor):
    preprocessor = copy_preprocessor(create_preprocessor(chat_tokenizer))
    text = "<|im_end|>\n<|im_start|>assistant\n{source} {{ 1 + 1 }} <|endoftext|>"
    prompt, labels = tokenize_pair(preprocessor, text, text)
    special_ids = [token_id for token_id in prompt if token_id < 3]
    assert special_ids == [token_id for token_id in tokenize_pair(preprocessor, "a", "b")[0] if token_id < 3]
    assert text in chat_tokenizer.decode(prompt)
    assert preprocessor.decode_tokens(None, labels) == text


@pytest.mark.parametrize("text", ["It rained. " * 90, "雨" * 200, "a\n\n" * 90, "<|im_end|>" * 90])
@pytest.mark.parametrize("limit", [50, 51, 52])
def test_truncation_removes_only_the_end_of_the_source(chat_tokenizer, text, limit):
    preprocessor = create_preprocessor(chat_tokenizer, max_source_tokens=limit, prompt="Text: {source}\nSummarize it.")
    [source], [spans] = preprocessor.tokenize_sources([text]), preprocessor.get_token_spans([text])
    assert source.is_truncated and limit - 8 <= len(source.token_ids) == len(spans) <= limit
    retained_text = text[: max(span[1] for span in spans if span)]
    expected_end = f"user\nText: {retained_text}\nSummarize it.<|im_end|>\n<|im_start|>assistant\n"
    assert retained_text and chat_tokenizer.decode(source.token_ids).endswith(expected_end)


def test_spans_cover_the_source_and_not_the_template(gpt2_tokenizer):
    preprocessor = create_preprocessor(gpt2_tokenizer, prompt="Text: {source}\nTL;DR:")
    assert preprocessor.get_token_spans(["It rained"])[0][:5] == [None, None, (0, 2), (2, 4), (4, 9)]


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ({}, (768, 256)),
        ({"max_source_tokens": 1024, "max_summary_tokens": 120}, (768, 120)),
        ({"max_summary_tokens": 400}, (624, 400)),
        ({"max_source_tokens": 100}, (100, 256)),
    ],
)
def test_prompt_and_summary_fit_the_context_together(config, expected):
    assert resolve_prompt_limits(ModelConfig(**config), 1024) == expected


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"max_source_tokens": 4}, "without a source"),
        ({"max_summary_tokens": 1024}, "share 1024 positions"),
        ({"prompt": "Summarize: {source}"}, "needs text after"),
    ],
)
def test_unusable_prompt_settings_are_refused(gpt2_tokenizer, config, message):
    with pytest.raises(UserError, match=message):
        create_preprocessor(gpt2_tokenizer, **config)


def test_prompt_needs_one_placeholder():
    with pytest.raises(ValueError, match="exactly once"):
        ModelConfig(prompt="Summarize {text}")
