"""Conversion of selected sentences to a token mask (Eq. 1)."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence

import torch
from torch import Tensor

Span = Sequence[int]  # start and end, in characters


def sentence_mask(
    token_spans: Sequence[Span | None], sentence_spans: Sequence[Span], selected: Iterable[int]
) -> Tensor:
    """Eq. 1: a boolean per token, true where its sentence's index is in `selected`.

    A token outside the text, such as `<s>` or a task prefix, counts as selected. Its span is None, or
    (0, 0) as in transformers' `offset_mapping`.
    """
    selected_indices = {None, *map(int, selected)}
    sentence_indices = find_sentence_indices(token_spans, sentence_spans)
    return torch.tensor([index in selected_indices for index in sentence_indices], dtype=torch.bool)


def find_sentence_indices(token_spans: Sequence[Span | None], sentence_spans: Sequence[Span]) -> list[int | None]:
    """Return the index of the sentence with each token's last character. Whitespace joins the preceding sentence."""
    starts = [start for start, _ in sentence_spans]
    return [
        None if span is None or not span[1] or not starts else max(bisect_right(starts, span[1] - 1) - 1, 0)
        for span in token_spans
    ]
