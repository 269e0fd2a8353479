"""Prompts for decoder-only models: an instruction and a chat template around the source."""

import copy
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

from sumlab.base.errors import UserError
from sumlab.config.model import SOURCE_PLACEHOLDER, ModelConfig
from sumlab.models.preprocessors.base import Preprocessor, Source, Span, TokenIds
from sumlab.models.preprocessors.subword import DEFAULT_TOKEN_LIMIT, resolve_token_limit
from sumlab.models.preprocessors.tokenizer import SubwordTokenizer, copy_backend

DEFAULT_CHAT_PROMPT = "Summarize the following text.\n\n{source}"
DEFAULT_PLAIN_PROMPT = "{source}\nTL;DR: "
TEMPLATE_DATE = "26 Jul 2024"  # Llama 3's template prints a date; a fixed one keeps prompts reproducible
SUMMARY_PLACEHOLDER = "{summary}"


class PromptPreprocessor(Preprocessor):
    """A source is the whole prompt, and a summary's labels continue it."""

    def __init__(
        self, hf_tokenizer: Any, config: ModelConfig, eos_ids: Sequence[int], context_length: int | None
    ) -> None:
        self._template_backend = copy_backend(hf_tokenizer)  # unlike `tokenizer`, it recognizes special tokens
        self.tokenizer, self.config, self.eos_ids = SubwordTokenizer(hf_tokenizer), config, eos_ids
        self.prefix = config.prefix or ""
        self.source_limit, self.summary_limit = resolve_prompt_limits(config, context_length)
        added_tokens = self._template_backend.get_added_tokens_decoder()
        self._special_texts = {token_id: token.content for token_id, token in added_tokens.items() if token.special}

        if config.chat_template and hf_tokenizer.chat_template:
            template, turn_end = _render_chat(hf_tokenizer, config.prompt or DEFAULT_CHAT_PROMPT)
            self._leading_ids: list[int] = []  # the template writes BOS, if the model has one
        else:
            template, turn_end = config.prompt or DEFAULT_PLAIN_PROMPT, ""
            self._leading_ids, _ = self.tokenizer.get_frame_ids()
        if template.count(SOURCE_PLACEHOLDER) != 1:
            raise UserError(
                "the tokenizer's chat template does not print the message once; set model.chat_template=false"
            )
        turn_end_ids = self._template_backend.encode(turn_end, add_special_tokens=False).ids
        self._end_id = next((token_id for token_id in turn_end_ids if token_id in eos_ids), eos_ids[0])

        # A trailing space belongs to the summary's first token, unless the tokenizer prepends one itself.
        self._text_before, self._text_after = template.rstrip(" ").split(SOURCE_PLACEHOLDER)
        word_ids, spaced_word_ids = self.tokenizer.encode_texts(["a", " a"])
        self._separator = " " if template.endswith(" ") and spaced_word_ids[-len(word_ids) :] != word_ids else ""
        if not self._text_after:
            raise UserError(f"model.prompt needs text after {SOURCE_PLACEHOLDER}, as in {DEFAULT_PLAIN_PROMPT!r}")
        self.tokenize_sources([""])  # raises if the template alone exceeds `source_limit`

    def tokenize_sources(self, texts: Sequence[str]) -> list[Source]:
        results = map(self._truncate_and_encode, texts)
        return [
            Source(text, token_ids, is_truncated)
            for text, (token_ids, _, is_truncated) in zip(texts, results, strict=True)
        ]

    def tokenize_summaries(self, source: Source, summaries: Sequence[str]) -> list[list[int]]:
        return [[*row[: self.summary_limit - 1], self._end_id] for row in self._encode_summaries(summaries)]

    def count_truncated_summaries(self, summaries: Sequence[str]) -> int:
        return sum(len(row) >= self.summary_limit for row in self._encode_summaries(summaries))

    def decode_tokens(self, source: Source, token_ids: TokenIds) -> str:
        return self.tokenizer.decode_tokens([token_id for token_id in token_ids if token_id not in self.eos_ids])

    def get_token_spans(self, texts: Sequence[str]) -> list[list[Span | None]]:
        return [spans for _, spans, _ in map(self._truncate_and_encode, texts)]

    def replace_prefix(self, prefix: str) -> Self:
        preprocessor = copy.copy(self)
        preprocessor.prefix = prefix
        return preprocessor

    def get_settings(self) -> Any:
        template = [self._leading_ids, self._text_before, self.prefix, self._text_after, self._separator, self._end_id]
        return [self.tokenizer.fingerprint, self.source_limit, self.summary_limit, template]

    def save(self, directory: Path) -> dict[str, Any]:
        self.tokenizer.hf_tokenizer.save_pretrained(directory)
        keys = {"prompt", "chat_template", "max_source_tokens", "max_summary_tokens"}
        return {"model": {"prefix": self.prefix, **self.config.model_dump(include=keys)}}

    def _encode_summaries(self, summaries: Sequence[str]) -> list[list[int]]:
        return self.tokenizer.encode_texts([summary and self._separator + summary for summary in summaries])

    def _truncate_and_encode(self, text: str) -> tuple[list[int], list[Span | None], bool]:
        """Truncate the text, not the ids: one token can cover both the text's end and the template's next character."""
        character_count = len(text)
        while True:
            token_ids, spans = self._encode_prompt(text[:character_count])
            excess_count = len(token_ids) - self.source_limit
            if excess_count <= 0:
                return token_ids, spans, character_count < len(text)
            starts = [span[0] for span in spans if span]
            if not starts:
                raise UserError(
                    f"the prompt has {len(token_ids)} tokens without a source, above the limit of {self.source_limit};"
                    " raise model.max_source_tokens or shorten model.prompt"
                )
            character_count = starts[max(len(starts) - excess_count, 0)]

    def _encode_prompt(self, text: str) -> tuple[list[int], list[Span | None]]:
        """Encode the prompt as one string, as transformers does, then spell out the special tokens within `text`."""
        text_before = self._text_before + self.prefix
        encoding = self._template_backend.encode(text_before + text + self._text_after, add_special_tokens=False)
        token_ids = list(self._leading_ids)
        spans: list[Span | None] = [None] * len(token_ids)
        for token_id, (start, end) in zip(encoding.ids, encoding.offsets, strict=True):
            start, end = start - len(text_before), end - len(text_before)
            span = (max(start, 0), min(end, len(text))) if text and end > 0 and start < len(text) else None
            piece_ids, special_text = [token_id], self._special_texts.get(token_id)
            if span and special_text and special_text in text[slice(*span)]:
                [piece_ids] = self.tokenizer.encode_texts([text[slice(*span)]])
            token_ids += piece_ids
            spans += [span] * len(piece_ids)
        return token_ids, spans


def resolve_prompt_limits(config: ModelConfig, context_length: int | None) -> tuple[int, int]:
    """Return the token limits of the prompt and of the summary, whose sum is at most `context_length`."""
    source_limit = resolve_token_limit(config, "max_source_tokens", context_length)
    if context_length is None:
        return source_limit, config.max_summary_tokens or DEFAULT_TOKEN_LIMIT
    default_summary_limit = min(DEFAULT_TOKEN_LIMIT, context_length // 4)
    summary_limit = config.max_summary_tokens or default_summary_limit
    if summary_limit >= context_length:
        raise UserError(
            f"model.max_summary_tokens is {summary_limit}, but prompt and summary share {context_length} positions"
        )
    return min(source_limit, context_length - max(summary_limit, default_summary_limit)), summary_limit


def _render_chat(hf_tokenizer: Any, prompt: str) -> tuple[str, str]:
    """Return the chat template's text before the assistant's summary, and its text after the summary."""
    options = {"tokenize": False, "enable_thinking": False, "date_string": TEMPLATE_DATE}
    messages = [{"role": "user", "content": prompt}, {"role": "assistant", "content": SUMMARY_PLACEHOLDER}]
    template = hf_tokenizer.apply_chat_template(messages[:1], add_generation_prompt=True, **options)
    before_summary, _, turn_end = hf_tokenizer.apply_chat_template(messages, **options).rpartition(SUMMARY_PLACEHOLDER)
    return before_summary if before_summary == f"{template} " else template, turn_end
