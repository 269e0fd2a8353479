"""Bit-parallel longest common subsequence (LCS): a column of the dynamic-programming table is one int (Hyyrö 2004)."""

from collections.abc import Sequence
from functools import cached_property


class IndexedSentences:
    """Token sequences packed into one bit vector. A zero bit after each sentence stops carries between sentences."""

    def __init__(self, sentences: Sequence[Sequence[str]]) -> None:
        self.tokens = [token for sentence in sentences for token in (*sentence, "")]
        self.token_masks: dict[str, int] = {}
        for index, token in enumerate(self.tokens):
            self.token_masks[token] = self.token_masks.get(token, 0) | 1 << index
        self.full_mask = ((1 << len(self.tokens)) - 1) ^ self.token_masks.pop("", 0)

    @cached_property
    def shift_masks(self) -> dict[int, int]:
        """For shifts of 1, 2, 4, ...: the bits i for which i and i + shift are in one sentence."""
        shift_masks = {}
        shift, mask = 1, self.full_mask & self.full_mask >> 1
        while mask:
            shift_masks[shift] = mask
            shift, mask = 2 * shift, mask & mask >> shift
        return shift_masks

    def compute_lcs_length(self, other: Sequence[str]) -> int:
        """Return the sum over the sentences of their LCS lengths with `other`."""
        match_masks = list(filter(None, map(self.token_masks.get, other)))
        return self._compute_columns(match_masks)[-1].bit_count() if match_masks else 0

    def compute_lcs_union(self, others: Sequence[Sequence[str]]) -> list[str]:
        """Return the tokens in each sentence's LCS with any sequence in `others`. Ties break as in Perl ROUGE."""
        union_mask = 0
        shift_masks, adjacent_mask = self.shift_masks.items(), self.shift_masks.get(1, 0)
        for other in others:
            match_masks = [self.token_masks.get(token, 0) for token in other]
            remaining_mask = self.full_mask
            for match_mask, column in reversed(list(zip(match_masks, self._compute_columns(match_masks), strict=True))):
                # In each sentence, backtrack to the highest row that is a match or that increments the LCS length.
                remaining_mask &= match_mask | column
                if not remaining_mask:
                    break
                for shift, mask in shift_masks:  # Sets every bit below the highest one of its sentence.
                    remaining_mask |= remaining_mask >> shift & mask
                hit_mask = match_mask & (remaining_mask ^ remaining_mask >> 1 & adjacent_mask)
                union_mask |= hit_mask
                remaining_mask ^= hit_mask
        return [token for token, bit in zip(self.tokens, reversed(f"{union_mask:b}"), strict=False) if bit == "1"]

    def _compute_columns(self, match_masks: Sequence[int]) -> list[int]:
        """Bit i of a column is set if `tokens[i]` increments its sentence's LCS length."""
        unchanged_mask = full_mask = self.full_mask
        columns = []
        for match_mask in match_masks:
            carry = unchanged_mask & match_mask
            unchanged_mask = ((unchanged_mask + carry) | (unchanged_mask - carry)) & full_mask
            columns.append(unchanged_mask ^ full_mask)
        return columns
