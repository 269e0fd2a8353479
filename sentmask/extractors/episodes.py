"""Search for extracts with high ROUGE: MemSum's training episodes, and the greedy oracle."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
lazy from nltk.stem.snowball import EnglishStemmer

from sumlab.data.segmentation import Segmentation, split_words

MAX_PATHS = 20
MIN_GAIN = 0.001
MAX_STEMMED_LENGTH = 100  # the stemmer takes time quadratic in the word length


class Episode(NamedTuple):
    sentences: list[int]  # in extraction order
    reward: float


class RougeReward:
    """The mean of ROUGE-1 and ROUGE-2 F1 between the reference and an extract of `sentences`.

    N-gram counts are stored as a sparse `[sentences, reference n-grams]` matrix, so `compute_gains` takes time linear
    in the document length.
    """

    def __init__(self, sentences: Sequence[str], reference: str, segmentation: Segmentation = "unicode") -> None:
        reference_stems, *self.stems = (
            [*map(_stem_word, split_words(text.lower(), segmentation))] for text in (reference, *sentences)
        )
        reference_counts: Counter[object] = Counter([*reference_stems, *pairwise(reference_stems)])
        self.ngram_ids = {ngram: index for index, ngram in enumerate(reference_counts)}
        self.reference_counts = np.array([*reference_counts.values()], dtype=int)
        self.is_bigram = np.array([isinstance(ngram, tuple) for ngram in reference_counts], dtype=int)
        self.reference_length = len(reference_stems)
        self.lengths = np.array([*map(len, self.stems)])
        self.sentence_ngrams = [
            np.array([self.ngram_ids[key] for key in (*stems, *pairwise(stems)) if key in self.ngram_ids], dtype=int)
            for stems in self.stems
        ]
        rows = np.repeat(np.arange(len(sentences)), [*map(len, self.sentence_ngrams)])
        stride = max(len(self.ngram_ids), 1)
        flat_indices, self.counts = np.unique(rows * stride + np.concatenate(self.sentence_ngrams), return_counts=True)
        rows, self.columns = np.divmod(flat_indices, stride)
        self.match_bins = 2 * rows + self.is_bigram[self.columns]

    def compute_gains(self, path: Sequence[int]) -> tuple[float, np.ndarray]:
        """Return the reward of the sentences in `path`, and the gain from adding each sentence (-inf if in `path`)."""
        nonempty = [self.stems[index] for index in path if self.stems[index]]
        boundary_bigrams = ((first[-1], second[0]) for first, second in pairwise(nonempty))
        boundary_ids = np.array([self.ngram_ids[key] for key in boundary_bigrams if key in self.ngram_ids], dtype=int)
        path_ids = np.concatenate([boundary_ids, *(self.sentence_ngrams[index] for index in path)])
        matched = np.minimum(np.bincount(path_ids, minlength=len(self.ngram_ids)), self.reference_counts)
        matches = np.bincount(self.is_bigram, matched, minlength=2)
        sizes = _count_ngrams(sum(map(len, nonempty))) + _count_ngrams(self.reference_length)
        reward = float(_compute_mean_f1(matches, sizes))

        added = np.minimum(self.counts, (self.reference_counts - matched)[self.columns])
        added_matches = np.bincount(self.match_bins, added, minlength=2 * len(self.stems)).reshape(-1, 2)
        gains = _compute_mean_f1(matches + added_matches, sizes + _count_ngrams(self.lengths[:, None])) - reward
        gains[list(path)] = -np.inf
        return reward, gains


def find_episodes(rouge_reward: RougeReward, branching: int = 2) -> list[Episode]:
    """Search depth first over the `branching` largest gains. Return at least one episode, by descending reward.

    No two episodes have the same set of sentences.
    """
    episodes: list[Episode] = []
    stack: list[list[int]] = [[]]
    while stack and len(episodes) < MAX_PATHS:
        path = stack.pop()
        reward, gains = rouge_reward.compute_gains(path)
        if gains.max() <= MIN_GAIN:
            episodes.append(Episode(path, reward))
        else:
            best_indices = (-gains).argsort(kind="stable")[:branching].tolist()
            stack += [[*path, index] for index in reversed(best_indices) if gains[index] > 0]
    distinct: dict[frozenset[int], Episode] = {}
    for episode in sorted(episodes, key=lambda episode: -episode.reward):
        distinct.setdefault(frozenset(episode.sentences), episode)
    return list(distinct.values())


def _count_ngrams(length: int | np.ndarray) -> np.ndarray:
    """Return the unigram and bigram counts of `length` words, on the last axis."""
    return np.maximum(length - np.arange(2), 0)


def _compute_mean_f1(matches: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    return (matches / np.maximum(sizes, 1)).sum(-1)


@lru_cache(maxsize=1 << 18)
def _stem_word(word: str) -> str:
    return EnglishStemmer().stem(word) if len(word) <= MAX_STEMMED_LENGTH else word
