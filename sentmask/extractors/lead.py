"""The lead baseline: sentences ranked by position."""

from collections.abc import Sequence

from sentmask.extractors.base import Extractor, Order


class Lead(Extractor):
    name = "lead"

    def order_sentences(self, documents: Sequence[Sequence[str]], references: Sequence[str | None]) -> list[Order]:
        return [(list(range(len(sentences))), len(sentences)) for sentences in documents]
