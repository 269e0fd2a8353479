"""Self-scores: the model rates a candidate by its own log-probabilities. A higher score is better."""

from statistics import fmean

lazy from sumlab.candidates.scorers import Texts
lazy from sumlab.models.scoring import score_pairs
lazy from sumlab.models.summarizer import Summarizer


def one_way(model: Summarizer, sources: Texts, references: Texts, candidates: Texts) -> list[float]:
    """Eq. 6: the mean token log-probability of the reference, given the candidate as the source."""
    return score_pairs(model, candidates, references)


def two_way(model: Summarizer, sources: Texts, references: Texts, candidates: Texts) -> list[float]:
    """The mean of Eq. 6 and its reverse. Eq. 6 alone is a recall, which rewards a long candidate."""
    forward, reverse = score_pairs(model, candidates, references), score_pairs(model, references, candidates)
    return [*map(fmean, zip(forward, reverse, strict=True))]


def information(model: Summarizer, sources: Texts, references: Texts, candidates: Texts) -> list[float]:
    """`1 - (log P(r | c) + log P(c | r)) / (log P(r | "") + log P(c | ""))`, with sums over tokens.

    This is the share of the two texts' information that each gives about the other, so it does not reward a candidate
    for being predictable by itself.
    """
    texts, count = [*references, *candidates], len(candidates)
    conditional = score_pairs(model, [*candidates, *references], texts, length_penalty=0)
    unconditional = score_pairs(model, [""] * len(texts), texts, length_penalty=0)
    return [
        1 - (conditional[index] + conditional[count + index]) / (unconditional[index] + unconditional[count + index])
        for index in range(count)
    ]
