"""BERT over a document whose sentences are each framed by [CLS] and [SEP], with alternating segment ids."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

from torch import Tensor, nn

from sumlab.base.errors import UserError
from sumlab.config.model import ModelConfig
from sumlab.data.sentences import iterate_sentence_spans
from sumlab.models.preprocessors.base import Source, Span
from sumlab.models.preprocessors.subword import SubwordPreprocessor
from sumlab.ops.packing import Packing
from sumlab_baselines.encoders import TextEncoder
from sumlab_baselines.presumm.config import PreSummConfig

DECODER_POSITIONS = 1024


class SentencePreprocessor(SubwordPreprocessor):
    def __init__(self, encoder: TextEncoder, config: ModelConfig) -> None:
        # RoBERTa's positions start after its padding index. BERT's embeddings have no such attribute.
        position_offset = getattr(encoder.hf_model.embeddings, "padding_idx", -1) + 1
        position_count = encoder.hf_model.config.max_position_embeddings - position_offset
        self.cls_id, self.sep_id = encoder.hf_tokenizer("")["input_ids"]
        super().__init__(encoder.hf_tokenizer, config, self.sep_id, position_count, DECODER_POSITIONS)

    def tokenize_sentences(self, sentences: Sequence[str]) -> tuple[list[int], bool]:
        """Return the token ids within `source_limit`, and whether any were omitted."""
        token_ids: list[int] = []
        rows = self.tokenizer.encode_texts(sentences[: self.source_limit] or [""])
        for row in rows:
            if (budget := self.source_limit - len(token_ids) - 2) > 0:
                token_ids += [self.cls_id, *row[:budget], self.sep_id]
        return token_ids, sum(len(row) + 2 for row in rows) > len(token_ids)

    def tokenize_sources(self, texts: Sequence[str]) -> list[Source]:
        def split_text(text: str) -> list[str]:
            return [text[start:end] for start, end in islice(iterate_sentence_spans(text), self.source_limit)]

        return [Source(text, *self.tokenize_sentences(split_text(self.prefix + text))) for text in texts]

    def get_token_spans(self, texts: Sequence[str]) -> list[list[Span | None]]:
        raise UserError("a PreSumm model does not support SentMask's attention")

    def get_settings(self) -> Any:
        return ["presumm", super().get_settings()]


class DocumentEncoder(nn.Module):
    def __init__(self, bert: TextEncoder, settings: PreSummConfig, config: ModelConfig) -> None:
        super().__init__()
        self.bert, self.preprocessor = bert, SentencePreprocessor(bert, config)
        self.width = bert.hf_model.config.hidden_size
        if self.width % settings.heads:
            raise UserError(f"the encoder's width {self.width} is not a multiple of presumm.heads {settings.heads}")
        if config.lora:
            raise UserError("model.lora must be null, because PreSumm trains all weights")

    def forward(self, tokens: Tensor, packing: Packing) -> Tensor:
        """Map packed tokens to packed states. RoBERTa has one segment embedding, so its segment ids are all 0."""
        input_ids, hf_model = packing.pad(tokens), self.bert.hf_model
        sentence_indices = (input_ids == self.preprocessor.cls_id).cumsum(1) - 1
        segment_ids = sentence_indices % min(hf_model.config.type_vocab_size, 2)
        outputs = hf_model(input_ids=input_ids, attention_mask=packing.mask.long(), token_type_ids=segment_ids)
        return packing.pack(outputs.last_hidden_state)
