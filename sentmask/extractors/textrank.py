"""TextRank (Mihalcea and Tarau 2004): PageRank on a graph of word overlap."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain

import numpy as np
import torch

from sentmask.extractors.base import Extractor, Order
from sumlab.data.segmentation import Segmentation, split_words

DAMPING = 0.85
MAX_DENSE_ELEMENTS = 2**18  # up to this matrix size, a direct solve is faster than iteration
TOLERANCE = 1e-13
MAX_ITERATIONS = 250  # DAMPING**250 is below float64 precision


class TextRank(Extractor):
    name = "textrank"

    def order_sentences(self, documents: Sequence[Sequence[str]], references: Sequence[str | None]) -> list[Order]:
        scores = (compute_textrank_scores(sentences, self.segmentation) for sentences in documents)
        # Scores that are equal in exact arithmetic are equal after rounding, and are then ordered by position.
        return [((-row.round(9)).argsort(kind="stable").tolist(), len(row)) for row in scores]


def compute_textrank_scores(sentences: Sequence[str], segmentation: Segmentation = "unicode") -> np.ndarray:
    """Solve `scores = 1 - DAMPING + DAMPING * weights @ (scores / degrees)`.

    `weights[i, j]` is the number of distinct words in both sentences over `log(length_i) + log(length_j)`, for i != j.
    """
    words = [split_words(sentence.lower(), segmentation) for sentence in sentences]
    frequencies = Counter(chain.from_iterable(map(dict.fromkeys, words)))
    word_ids = {word: index for index, word in enumerate(word for word, count in frequencies.items() if count > 1)}
    shared_ids = [sorted({word_ids[word] for word in sentence if word in word_ids}) for sentence in words]
    # The coordinates of the ones in the `[sentences, shared words]` incidence matrix.
    rows = np.repeat(np.arange(len(words)), [*map(len, shared_ids)])
    coordinates = np.stack([rows, np.fromiter(chain.from_iterable(shared_ids), dtype=np.int64)])
    log_lengths = np.log([max(len(sentence), 1) for sentence in words])
    shape = (len(words), len(word_ids))
    solve = _solve_directly if len(words) * max(shape) <= MAX_DENSE_ELEMENTS else _solve_iteratively
    return solve(coordinates, shape, log_lengths)


def _solve_directly(coordinates: np.ndarray, shape: tuple[int, int], log_lengths: np.ndarray) -> np.ndarray:
    incidence = np.zeros(shape, dtype=np.float32)
    incidence[tuple(coordinates)] = 1
    weights = _divide_or_zero(incidence @ incidence.T, log_lengths[:, None] + log_lengths)
    np.fill_diagonal(weights, 0)
    transitions = _divide_or_zero(weights, weights.sum(0))
    return np.linalg.solve(np.eye(shape[0]) - DAMPING * transitions, np.full(shape[0], 1 - DAMPING))


def _solve_iteratively(coordinates: np.ndarray, shape: tuple[int, int], log_lengths: np.ndarray) -> np.ndarray:
    """Run power iteration without forming `weights`, in time and memory linear in the word count."""
    left, right = _factorize_length_kernel(log_lengths)
    ones = torch.ones(coordinates.shape[1], dtype=torch.float64)
    incidence = torch.sparse_coo_tensor(torch.from_numpy(coordinates), ones, shape, check_invariants=False).coalesce()
    transposed = incidence.T.coalesce()
    diagonal = np.bincount(coordinates[0], minlength=shape[0]) * (left * right).sum(1)

    def multiply_weights(vector: np.ndarray) -> np.ndarray:
        overlaps = incidence @ (transposed @ torch.from_numpy(right * vector[:, None]))
        return (left * overlaps.numpy()).sum(1) - diagonal * vector

    scores = np.ones(shape[0])
    degrees = multiply_weights(scores)
    degrees[degrees < 1e-6] = 0  # rounding error at an isolated sentence; any edge has a weight above 0.01
    for _ in range(MAX_ITERATIONS):
        previous, scores = scores, 1 - DAMPING + DAMPING * multiply_weights(_divide_or_zero(scores, degrees))
        if np.allclose(scores, previous, rtol=TOLERANCE, atol=0):
            break
    return scores


def _factorize_length_kernel(log_lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return `[sentences, rank]` factors with `left[i] @ right[j] == 1 / (log_lengths[i] + log_lengths[j])`.

    This is a Cauchy matrix, whose eigenvalues decay exponentially: a rank below 20 reaches float64 precision.
    """
    distinct, indices = np.unique(log_lengths, return_inverse=True)
    sums = distinct[:, None] + distinct
    eigenvalues, eigenvectors = np.linalg.eigh(_divide_or_zero(np.ones_like(sums), sums))
    significant = abs(eigenvalues) >= 1e-15 * abs(eigenvalues).max()
    right = eigenvectors[:, significant][indices]
    return right * eigenvalues[significant], right


def _divide_or_zero(numerators: np.ndarray, denominators: np.ndarray) -> np.ndarray:
    return np.divide(numerators, denominators, out=np.zeros(numerators.shape), where=denominators > 0)
