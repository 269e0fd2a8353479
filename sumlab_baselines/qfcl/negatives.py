"""Hard negatives: a reference with chunks of its focus replaced."""

import random
from collections.abc import Iterable

from sumlab.data.examples import Example
from sumlab_baselines.focus import find_chunks, find_focus


class HardNegativeSampler:
    """Draws replacements in proportion to their frequency among the chunks of `references`."""

    def __init__(self, references: Iterable[str]) -> None:
        self.chunks = [text[start:end] for text in references for start, end in find_chunks(text)]
        self.has_alternatives = len({*map(str.casefold, self.chunks)}) > 1

    def sample_negatives(self, example: Example, count: int, seed: int) -> list[str]:
        """Each negative replaces each of the f focus chunks with probability 1/f, and at least one. None if f is 0."""
        spans, rng = find_focus(example.source, example.summary), random.Random(seed)
        negatives = []
        for _ in range(count if spans and self.has_alternatives else 0):
            text = example.summary
            for start, end in reversed(
                [span for span in spans if rng.random() * len(spans) < 1] or [rng.choice(spans)]
            ):
                text = text[:start] + self._sample_other_chunk(text[start:end], rng) + text[end:]
            negatives.append(text)
        return negatives

    def _sample_other_chunk(self, chunk: str, rng: random.Random) -> str:
        while (other := rng.choice(self.chunks)).casefold() == chunk.casefold():
            pass
        return other
