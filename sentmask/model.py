"""The SentMask model: an abstractor whose source attention is masked by an extractor."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from torch import nn

from sentmask.config import MaskConfig
from sentmask.extractors.base import Extractor
from sentmask.preprocessor import MaskPreprocessor
from sentmask.source_attention import MixedAttention
from sentmask.storage import write_manifest
from sumlab.data.examples import Split
from sumlab.models.summarizer import Summarizer
from sumlab.models.system import prefix_names
from sumlab.shards import Row


class SentMask(Summarizer):
    """The abstractor's backbone with `MaskPreprocessor` and `MixedAttention`. Any objective can train it."""

    identifier = "sentmask"
    preprocessor: MaskPreprocessor

    def __init__(self, extractor: Extractor, abstractor: Summarizer, mask: MaskConfig) -> None:
        preprocessor = MaskPreprocessor(abstractor.preprocessor, extractor, mask)
        attention = MixedAttention(mask) if mask.reads == "document" else None
        super().__init__(preprocessor, abstractor.backbone, abstractor.decoding, attention)
        self.extractor = extractor.requires_grad_(False)

    def predict(self, split: Split, cache: Path) -> Sequence[Row]:
        rows = zip(super().predict(split, cache), self.preprocessor.mask_split(split, cache), strict=True)
        return [predicted | {key: masked[key] for key in ("sentences", "selected")} for predicted, masked in rows]

    def get_named_weights(self) -> dict[str, nn.Parameter]:
        extractor_weights = prefix_names("extractor", self.extractor.get_named_weights())
        return extractor_weights | prefix_names("abstractor", super().get_named_weights())

    def get_settings(self) -> dict[str, Any]:
        return super().get_settings() | {"mask": self.preprocessor.mask.model_dump(exclude_defaults=True)}

    def save(self, directory: str | Path) -> None:
        directory = Path(directory).expanduser()
        Summarizer(self.preprocessor.inner, self.backbone, self.decoding).save(directory / "abstractor")
        write_manifest(directory, "sentmask", self.preprocessor.save(directory))
