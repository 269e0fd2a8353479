"""A question's focus: the chunks of its summary that occur in it. A chunk is a run of English non-stopwords."""

import re

from sumlab.metrics.tokenization import tokenize_words
from sumlab.models.preprocessors.base import Span

WORD_PATTERN = re.compile(r"\w+(?:[-'\u2019]\w+)*")
STOPWORD_PATTERN = re.compile(
    r"""(?:
    a|an|the|this|that|these|those|some|any|each|every|all|both|either|neither|no|not|other|another|such|same|own
    |i|me|my|mine|we|us|our|you|your|he|him|his|she|her|it|its|they|them|their|one|someone|something|anyone|anything
    |what|which|who|whom|whose|when|where|why|how|whether|there|here
    |am|is|are|was|were|be|been|being|do|does|did|have|has|had|having
    |can|cannot|could|may|might|must|shall|should|will|would|\w+n['\u2019]t
    |about|above|after|against|among|as|at|before|below|between|by|down|during|for|from|in|into|of|off|on|onto|out
    |over|through|to|under|until|up|upon|with|within|without
    |and|or|but|nor|so|if|because|while|although|than|then
    |also|again|just|more|most|much|many|only|too|very|now|still
    )(?:['\u2019]\w+)?""",
    re.VERBOSE | re.IGNORECASE,
)


def find_chunks(text: str) -> list[Span]:
    """Return the maximal runs of non-stopwords that only whitespace separates."""
    spans: list[Span] = []
    for match in WORD_PATTERN.finditer(text):
        if not STOPWORD_PATTERN.fullmatch(match[0]):
            is_adjacent = spans and text[spans[-1][1] : match.start()].isspace()
            spans.append((spans.pop()[0] if is_adjacent else match.start(), match.end()))
    return spans


def find_focus(source: str, summary: str) -> list[Span]:
    """Return the chunks of `summary` whose words occur consecutively in `source`, ignoring case."""
    source_words = _join_words(source)
    return [(start, end) for start, end in find_chunks(summary) if _join_words(summary[start:end]) in source_words]


def list_focus_words(source: str, summary: str) -> list[str]:
    return [word for start, end in find_focus(source, summary) for word in tokenize_words(summary[start:end])]


def _join_words(text: str) -> str:
    return f" {' '.join(tokenize_words(text))} "
