"""Adapters for transformers' tokenizers, under which special tokens in users' text stay text."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from tokenizers import Tokenizer

from sumlab.base.errors import UserError
from sumlab.base.files import compute_digest
from sumlab.models.preprocessors.base import Span, TokenIds


class TextTokenizer:
    """Converts between text and token ids, without the special tokens that frame a sequence."""

    def __init__(self, hf_tokenizer: Any) -> None:
        self.hf_tokenizer = hf_tokenizer
        # SentencePiece vocabularies also list "</s>" as an ordinary piece. In a text it is four characters.
        control_tokens = set(hf_tokenizer.all_special_tokens) - {hf_tokenizer.unk_token}
        convert = hf_tokenizer.convert_tokens_to_ids
        self._character_ids = {convert(token): convert(list(token)) for token in control_tokens}

    @cached_property
    def fingerprint(self) -> str:
        return compute_digest(type(self.hf_tokenizer).__name__, sorted(self.hf_tokenizer.get_vocab().items()))

    def get_frame_ids(self, *, is_summary: bool = False) -> tuple[list[int], list[int]]:
        """Return the special tokens before and after a source or a summary, such as BOS, EOS and a language code."""
        probe = self.hf_tokenizer(**{"text_target" if is_summary else "text": "a"}, return_special_tokens_mask=True)
        text_indices = [index for index, is_special in enumerate(probe["special_tokens_mask"]) if not is_special]
        return probe["input_ids"][: text_indices[0]], probe["input_ids"][text_indices[-1] + 1 :]

    def encode_texts(self, texts: Sequence[str], *, is_summary: bool = False) -> list[list[int]]:
        return [
            row
            if self._character_ids.keys().isdisjoint(row)
            else [character_id for token_id in row for character_id in self._character_ids.get(token_id, [token_id])]
            for row in self._encode_batch(list(texts), is_summary)
        ]

    def get_offsets(self, texts: Sequence[str]) -> list[list[Span]]:
        """Return the span of each token of `encode_texts`."""
        raise UserError(f"{type(self.hf_tokenizer).__name__} gives no character offsets, which this method needs")

    def decode_tokens(self, token_ids: TokenIds) -> str:
        # A model's embedding table may have more rows than its tokenizer has tokens.
        vocabulary_size = len(self.hf_tokenizer)
        known_ids = [token_id for token_id in token_ids if token_id < vocabulary_size]
        return self.hf_tokenizer.decode(known_ids, skip_special_tokens=True, clean_up_tokenization_spaces=False).strip()

    def _encode_batch(self, texts: list[str], is_summary: bool) -> list[list[int]]:
        options = {"add_special_tokens": False, "split_special_tokens": True, "verbose": False}
        key = "text_target" if is_summary else "text"
        return [self.hf_tokenizer(**{key: text}, **options)["input_ids"] for text in texts]


class SubwordTokenizer(TextTokenizer):
    """A tokenizer with a `tokenizers` backend, which is faster and gives character offsets."""

    def __init__(self, hf_tokenizer: Any) -> None:
        super().__init__(hf_tokenizer)
        self._backend = copy_backend(hf_tokenizer)
        self._backend.encode_special_tokens = True

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Pickling a backend, as `deepcopy` does, resets `encode_special_tokens`."""
        vars(self).update(state)
        self._backend.encode_special_tokens = True

    @cached_property
    def fingerprint(self) -> str:
        return compute_digest(self._backend.to_str())

    def get_offsets(self, texts: Sequence[str]) -> list[list[Span]]:
        return [
            [
                span
                for token_id, span in zip(encoding.ids, encoding.offsets, strict=True)
                for _ in self._character_ids.get(token_id, [token_id])
            ]
            for encoding in self._backend.encode_batch(list(texts), add_special_tokens=False)
        ]

    def decode_tokens(self, token_ids: TokenIds) -> str:
        text = self._backend.decode(list(token_ids), skip_special_tokens=True)
        return text.replace("<n>", "\n").strip() if self._backend.token_to_id("<n>") else text.strip()  # PEGASUS

    def _encode_batch(self, texts: list[str], is_summary: bool) -> list[list[int]]:
        return [encoding.ids for encoding in self._backend.encode_batch_fast(texts, add_special_tokens=False)]


def wrap_tokenizer(hf_tokenizer: Any) -> TextTokenizer:
    return SubwordTokenizer(hf_tokenizer) if hasattr(hf_tokenizer, "backend_tokenizer") else TextTokenizer(hf_tokenizer)


def copy_backend(hf_tokenizer: Any) -> Tokenizer:
    """Return a copy without padding or truncation, so that the exported tokenizer keeps its own settings."""
    if not hasattr(hf_tokenizer, "backend_tokenizer"):
        raise UserError(f"{type(hf_tokenizer).__name__} is not supported here: it has no `tokenizers` backend")
    backend = Tokenizer.from_str(hf_tokenizer.backend_tokenizer.to_str())
    backend.no_padding()
    backend.no_truncation()
    return backend
