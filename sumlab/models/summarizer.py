"""A preprocessor and a backbone, joined into a model that writes and scores summaries."""

from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from sumlab.base.errors import UserError
from sumlab.base.filenames import MANIFEST
from sumlab.base.files import reset_permissions, write_json
from sumlab.config.decoding import DecodingConfig
from sumlab.config.loading import validate_values
from sumlab.data.examples import Split
from sumlab.decoding.registry import create_strategy
from sumlab.engine.source_cache import SourceAttention
from sumlab.models.backbones.base import Backbone, LabelGroups
from sumlab.models.generation import Candidate, generate_for_split, generate_for_texts, select_likeliest
from sumlab.models.generation_config import TRANSFORMERS_KEYS
from sumlab.models.preprocessors.base import Preprocessor, Source
from sumlab.models.scoring import score_summaries
from sumlab.models.system import System, check_texts
from sumlab.ops.packing import Packing
from sumlab.search import search
from sumlab.shards import Row


class Scores(NamedTuple):
    """Each is `[documents, summaries, labels]`, and zero where `mask` is false."""

    log_probs: Tensor
    other_log_probs: Tensor  # the mean log-probability of the tokens that are not the label
    mask: Tensor

    def smoothed_losses(self, alpha: float) -> Tensor:
        """Each label's cross-entropy, with `alpha` shared among the other tokens (GECSum, Eqs. 3 and 4)."""
        return -(1 - alpha) * self.log_probs - alpha * self.other_log_probs


class Summarizer(System):
    identifier = "summarizer"

    def __init__(
        self,
        preprocessor: Preprocessor,
        backbone: Backbone[Any],
        decoding: DecodingConfig,
        source_attention: SourceAttention | None = None,
    ) -> None:
        super().__init__()
        self.preprocessor, self.backbone = preprocessor, backbone
        self.decoding, self.source_attention = decoding, source_attention

    def summarize(self, texts: Sequence[str], prefix: str | None = None, **options: Any) -> list[str]:
        """The best summary of each text. Options are the keys of `decoding:`, and default to the model's own."""
        decoding = _use_one_sample(override_decoding(self.decoding, options))
        return generate_for_texts(self, texts, decoding, self.select_summaries, prefix)

    def candidates(
        self,
        texts: Sequence[str],
        count: int = 16,
        diversity_penalty: float | None = None,
        prefix: str | None = None,
        **options: Any,
    ) -> list[list[str]]:
        """The distinct summaries among `count` of each text, likeliest first.

        They come from diverse beam search; from plain beam search with `diversity_penalty=0`; or from `do_sample=True`.
        """
        if count < 1:
            raise UserError(f"count must be >= 1, got {count}")
        if diversity_penalty is None:
            diversity_penalty = 0 if options.get("do_sample", self.decoding.do_sample) else 1
        options = {"do_sample": self.decoding.do_sample and not diversity_penalty, "beam_groups": None} | options
        decoding = override_decoding(self.decoding, options | {"beams": count, "diversity_penalty": diversity_penalty})
        return generate_for_texts(self, texts, decoding, _list_distinct_texts, prefix)

    def log_probs(self, source: str, summaries: Sequence[str]) -> list[Tensor]:
        """For each summary, the log-probability of each of its label tokens. Differentiable."""
        [document] = self.preprocessor.tokenize_sources(check_texts([source]))
        labels = self.preprocessor.tokenize_summaries(document, check_texts(summaries))
        if not labels:
            return []
        with self.autocast():
            [rows] = self.score_labels([document], [labels]).log_probs
        return [row[: len(token_ids)] for row, token_ids in zip(rows, labels, strict=True)]

    def mean_log_probs(self, sources: Sequence[str], summaries: Sequence[Sequence[str]]) -> list[list[float]]:
        """The mean token log-probability of each source's summaries, without dropout or gradient."""
        documents = self.preprocessor.tokenize_sources(check_texts(sources))
        return score_summaries(self, documents, summaries, length_penalty=1)

    def score_labels(self, sources: Sequence[Source], labels: LabelGroups, temperature: float = 1) -> Scores:
        """Teacher-force each source's summaries. The sources are encoded once, however the summaries are chunked."""
        return self.score_encoded(self.encode_sources(sources), labels, temperature)

    def encode_sources(self, sources: Sequence[Source]) -> Any:
        return self.backbone.encode_sources(sources, self.source_attention)

    def score_encoded(self, encoded: Any, labels: LabelGroups, temperature: float = 1) -> Scores:
        """`score_labels` for the result of `encode_sources`, which several calls may share."""
        group_size = max(map(len, labels))
        chunk_size = self.machine.candidate_chunk or group_size
        groups = [[*group, *[[]] * (group_size - len(group))] for group in labels]
        packing = _pack_labels(groups, self.device)
        is_training = self.backbone.training

        def score_chunk(chunk: LabelGroups, chunk_packing: Packing, _: Tensor | None = None) -> Tensor:
            # A checkpointed chunk runs again in the backward pass, where a caller's `disable_dropout` has ended.
            with self.disable_dropout() if self.backbone.training and not is_training else nullcontext():
                values = torch.stack(self.backbone.score_labels(encoded, chunk, temperature), dim=1)
            values = chunk_packing.pad(values).unflatten(0, (len(groups), -1))
            return nn.functional.pad(values, (0, 0, 0, packing.mask.shape[1] - values.shape[2]))

        if chunk_size >= group_size:
            values = score_chunk(groups, packing)
        else:
            chunks = [
                [group[start : start + chunk_size] for group in groups] for start in range(0, group_size, chunk_size)
            ]
            # The tensor argument tells `checkpoint` which device's random state to replay.
            parts = [
                checkpoint(score_chunk, chunk, _pack_labels(chunk, self.device), packing.mask, use_reentrant=False)
                for chunk in chunks
            ]
            values = torch.cat(parts, dim=1)
        return Scores(values[..., 0], values[..., 1], packing.mask.unflatten(0, (len(groups), group_size)))

    def generate(
        self, sources: Sequence[Source], seeds: Sequence[int], decoding: DecodingConfig
    ) -> list[list[Candidate]]:
        """Decode one batch. Each source gets `decoding.beams` candidates, duplicates included."""
        backbone = self.backbone
        check_max_length(decoding, backbone.max_positions)
        with self.inference_mode():
            encoded = self.encode_sources(sources)
            decoder_state = backbone.create_decoder_state(encoded, decoding.beams, decoding.max_length - 1)
            results = search(decoder_state, seeds, backbone.special_tokens, decoding, self.device)
        # A model would invent a summary for a blank document.
        return [
            [
                Candidate(
                    self.preprocessor.decode_tokens(source, token_ids) if source.text.strip() else "", token_ids, score
                )
                for token_ids, score in hypotheses
            ]
            for source, hypotheses in zip(sources, results, strict=True)
        ]

    def select_summaries(self, sources: Sequence[Source], groups: Sequence[Sequence[Candidate]]) -> list[str]:
        """The summary that `summarize` and `predict` return among each source's candidates."""
        return select_likeliest(sources, groups)

    def predict(self, split: Split, cache: Path) -> Sequence[Row]:
        return generate_for_split(self, self, split, _use_one_sample(self.decoding), self.select_summaries, cache)

    def get_plugins(self) -> list[Any]:
        return [self, type(self.preprocessor), type(create_strategy(self.decoding, self.backbone.special_tokens))]

    def get_named_weights(self) -> dict[str, nn.Parameter]:
        return self.backbone.get_named_weights()

    def get_settings(self) -> dict[str, Any]:
        return {
            "backbone": self.backbone.get_settings(),
            "preprocessor": self.preprocessor.get_settings(),
            "decoding": self.decoding.model_dump(exclude_defaults=True),
        }

    def save(self, directory: str | Path) -> None:
        directory = Path(directory).expanduser()
        manifest = self.backbone.save(directory, self.decoding) | self.preprocessor.save(directory)
        if strategy := self.decoding.model_dump(exclude=TRANSFORMERS_KEYS, exclude_defaults=True):
            manifest["strategy"] = strategy
        write_json(directory / MANIFEST, manifest)
        for path in directory.glob("*.safetensors"):  # safetensors creates files that only their owner can read
            reset_permissions(path)


def override_decoding(decoding: DecodingConfig, options: dict[str, Any]) -> DecodingConfig:
    defaults = decoding.model_dump()
    if isinstance(options.get("max_length"), int):  # the caller's maximum takes precedence over the model's minimum
        defaults["min_length"] = min(decoding.min_length, options["max_length"])
    return validate_values(DecodingConfig, defaults | options)


def check_max_length(decoding: DecodingConfig, max_positions: int | None) -> None:
    if max_positions and decoding.max_length > max_positions:
        raise UserError(
            f"max_length {decoding.max_length} is above the model's {max_positions} positions for a summary"
        )


def _use_one_sample(decoding: DecodingConfig) -> DecodingConfig:
    return decoding.model_copy(update={"beams": 1}) if decoding.do_sample else decoding


def _list_distinct_texts(sources: Sequence[Source], groups: Sequence[Sequence[Candidate]]) -> list[list[str]]:
    ranked_groups = (sorted(group, key=lambda candidate: -candidate.score) for group in groups)
    return [
        list(dict.fromkeys(candidate.text for candidate in group if candidate.token_ids)) for group in ranked_groups
    ]


def _pack_labels(groups: LabelGroups, device: torch.device) -> Packing:
    return Packing.from_lengths([len(token_ids) for group in groups for token_ids in group], device)
