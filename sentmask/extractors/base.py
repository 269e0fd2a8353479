"""The base class of extractors: sentence splitting, cached ranking, selection, and extractive summarization."""

from abc import abstractmethod
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from sentmask.config import Extraction
from sentmask.storage import save_weights, write_manifest
from sumlab.base.errors import UserError
from sumlab.config.loading import validate_values
from sumlab.data.batches import batch_sequentially
from sumlab.data.examples import Example, Split
from sumlab.data.segmentation import Segmentation
from sumlab.data.sentences import iterate_sentence_spans
from sumlab.models.system import System, check_texts
from sumlab.shards import LazySequence, Row, get_cache_entry, map_cached_batches

MAX_CHARACTERS = 5_000_000
PRECHECK_CHARACTERS = 500_000
MAX_SENTENCES = 10_000
RANKING_BATCH_SIZE = 256
Order = tuple[list[int], int]  # the `order` and `stop_count` of a `Ranking`


class Ranking(NamedTuple):
    sentences: Sequence[Sequence[int]]  # character spans
    order: list[int]  # all sentence indices, best first
    stop_count: int  # the number of sentences that the extractor's stopping rule selects

    def select(self, extraction: Extraction, sentence_limit: int | None = None) -> list[int]:
        """Return the sorted indices of the selected sentences, which are among the first `sentence_limit`."""
        order = [index for index in self.order if sentence_limit is None or index < sentence_limit]
        return sorted(order[: extraction.count_selected(len(order), self.stop_count)])

    def extract(self, text: str, selected: Sequence[int]) -> str:
        return "\n".join(text[slice(*self.sentences[index])] for index in selected)


class Extractor(System):
    """`extraction` does not affect rankings and is excluded from `get_settings`, so a sweep over K ranks once."""

    name: ClassVar[str]  # the value of `extractor.name`
    method: ClassVar[str] = "sentmask"  # the package whose `load` opens the export

    def __init__(self, extraction: Extraction, segmentation: Segmentation = "unicode") -> None:
        super().__init__()
        self.identifier, self.extraction, self.segmentation = f"{self.method}/{self.name}", extraction, segmentation

    @abstractmethod
    def order_sentences(self, documents: Sequence[Sequence[str]], references: Sequence[str | None]) -> list[Order]:
        """Rank each document's sentences. No document is empty."""

    def rank(self, texts: Sequence[str]) -> list[Ranking]:
        numbered_texts = enumerate(check_texts(texts), start=1)
        return self._rank_examples([Example(str(number), text, ()) for number, text in numbered_texts])

    def rank_split(self, split: Split, cache: Path) -> Sequence[Ranking]:
        """Rank every example of `split`. This is a collective operation, and its result is cached."""

        def rank_batch(batch: Sequence[int]) -> list[Row]:
            return [ranking._asdict() for ranking in self._rank_examples([split[index] for index in batch])]

        entry = get_cache_entry(cache, "rankings", split.fingerprint, self.compute_fingerprint(), self)
        batches = batch_sequentially(len(split), RANKING_BATCH_SIZE)
        rows = map_cached_batches(entry, batches, rank_batch, "ranking sentences")
        return LazySequence(len(split), lambda index: Ranking(**rows[index]))

    def summarize(self, texts: Sequence[str], **options: Any) -> list[str]:
        """Return each text's extract, one sentence per line. The options are `top` and `share`."""
        schema = type(self.extraction)
        extraction = validate_values(schema, {"name": self.name, **options}) if options else self.extraction
        rankings = zip(texts, self.rank(texts), strict=True)
        return [ranking.extract(text, ranking.select(extraction)) for text, ranking in rankings]

    def predict(self, split: Split, cache: Path) -> Sequence[Row]:
        rows = []
        for example, ranking in zip(split, self.rank_split(split, cache), strict=True):
            selected = ranking.select(self.extraction)
            extract = ranking.extract(example.source, selected)
            rows.append({"prediction": extract, "sentences": ranking.sentences, "selected": selected})
        return rows

    def get_settings(self) -> dict[str, Any]:
        return {"segmentation": self.segmentation}

    def save(self, directory: str | Path) -> None:
        directory = Path(directory).expanduser()
        extraction = self.extraction.model_dump() | {"name": self.name}
        write_manifest(directory, "extractor", {"method": self.method, "extraction": extraction, **self.get_settings()})
        self.save_models(directory)

    def save_models(self, directory: Path) -> None:
        """Write all of the export except its manifest."""
        if weights := self.get_named_weights():
            save_weights(directory, weights)

    def split_document(self, example: Example) -> tuple[list[tuple[int, int]], list[str]]:
        """Return the character spans and the texts of the source's sentences."""
        if (length := len(example.source)) > MAX_CHARACTERS:
            raise UserError(f"document {example.id} has {length:,} characters; extractors accept {MAX_CHARACTERS:,}")
        # Punkt splits a whole line at once, so a long document's prefix is checked first.
        for end in sorted({min(length, PRECHECK_CHARACTERS), length}):
            spans = list(islice(iterate_sentence_spans(example.source[:end], self.segmentation), MAX_SENTENCES + 1))
            if len(spans) > MAX_SENTENCES:
                raise UserError(f"document {example.id} exceeds the extractors' limit of {MAX_SENTENCES:,} sentences")
        return spans, [example.source[start:end] for start, end in spans]

    def _rank_examples(self, examples: Sequence[Example]) -> list[Ranking]:
        documents = [*map(self.split_document, examples)]
        nonempty = {index: sentences for index, (_, sentences) in enumerate(documents) if sentences}
        references = [next(iter(examples[index].references), None) for index in nonempty]
        orders = dict(zip(nonempty, self.order_sentences([*nonempty.values()], references), strict=True))
        return [Ranking(spans, *orders.get(index, ([], 0))) for index, (spans, _) in enumerate(documents)]
