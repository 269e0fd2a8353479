"""Removing the part of a quality that a candidate's length explains."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

type Groups = Sequence[Sequence[float]]  # a value for each candidate of each document
MIN_DEVIATION = 1e-9  # below this, a deviation is rounding error


def debias_qualities(qualities: Groups, length_ratios: Groups, length_match_weight: float) -> list[list[float]]:
    """Standardized residuals of a regression of quality on log length, plus a reward for matching the reference's.

    `length_ratios` are the candidates' lengths over the reference's. One slope is fitted to all documents, after
    centering each document's values.
    """
    log_ratios = [np.log(ratios) for ratios in length_ratios]
    centered_qualities, centered_lengths = _center(qualities), _center(log_ratios)
    length_variance = centered_lengths @ centered_lengths
    slope = centered_qualities @ centered_lengths / length_variance if length_variance > MIN_DEVIATION else 0
    length_match = _center([-np.abs(values) for values in log_ratios])
    values = _standardize(centered_qualities - slope * centered_lengths) + length_match_weight * _standardize(
        length_match
    )
    return [group.tolist() for group in np.split(values, np.cumsum([*map(len, qualities)])[:-1])]


def _center(groups: Groups | Sequence[NDArray[np.float64]]) -> NDArray[np.float64]:
    return np.concatenate([np.subtract(group, np.mean(group)) for group in groups])


def _standardize(values: NDArray[np.float64]) -> NDArray[np.float64]:
    return values / values.std() if values.std() > MIN_DEVIATION else np.zeros_like(values)
