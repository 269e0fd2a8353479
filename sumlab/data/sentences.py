"""Sentence boundary detection for cased, lower-cased and PTB-tokenized text, in any script."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import pairwise

lazy import nupunkt

from sumlab.data.segmentation import CJK_LETTER, Segmentation, compile_unicode_pattern, requires_unicode_rules

_ABBREVIATIONS = """
    mr mrs ms mx dr drs prof rev hon fr sr jr st messrs mme mlle pres gov sen sens rep reps amb atty
    gen lt col maj capt cpt cmdr adm brig sgt cpl pvt pfc spc det insp supt
    jan feb apr jun jul aug sep sept oct nov dec tues thur thurs fri
    inc corp co ltd bros dept univ assn ave blvd rd mt ft ste apt calif fla
    vs v etc al cf viz approx est incl ext tel fig figs eq eqs ref refs vol vols nos pp sp spp lb lbs oz
"""
# An abbreviation ends a sentence if one of these words follows it, capitalized.
_SENTENCE_STARTERS = """
    a after also although an and as at but for he her his however i if in it its many meanwhile my now on our
    please she since so some that the their then there these they this those we what when while yet you
"""

_LINE = re.compile(r"[^\n\r\v\f\x1c-\x1e\x85\u2028\u2029]+")
_CANDIDATE_END = re.compile(r"[.!?\u2026][^\w\s.!?\u2026]*\s+\S")
_IDEOGRAPHIC_END = re.compile(r"[\u3002\uff01\uff1f]+[\u201d\u2019\u300d\u300f\uff09]*")
# Punkt requires a capital letter after a number or a closing quote, which lower-cased text lacks.
_LOWER_CASED_END = re.compile(r"""(?:(?<=[^\s.:] )\S*\d\.|\w\w\.["'\u201d\u2019)]+)(?= +["'\u201c\u2018(]?[a-z])""")
_TOKENIZED_CLOSERS = re.compile(r"(?: (?:-r[rsc]b-|''?|\))(?!\S))*", re.IGNORECASE)
_NUMBERED_ITEM = re.compile(r"(?<=\bno\.) \d", re.IGNORECASE)

# Punkt scans from each terminator to the next whitespace, which is quadratic in a long run without whitespace.
_MAX_TERMINATORS_PER_RUN = 100
_LONG_RUN = re.compile(rf"(?<!\S)\S{{{_MAX_TERMINATORS_PER_RUN},}}")
_TERMINATOR = re.compile(r"[.!?\u2026]")

# Thai and Lao have no terminator. A space ends a sentence if it has at least 10 letters on each side and no
# conjunction follows: and, or, which, in order to, by, for example.
_THAI_END = r"(?<=[\p{Thai}\p{Lao}]{10}) (?= *+(?!และ|หรือ|ซึ่ง|เพื่อ(?!น)|โดย|เช่น)[\p{Thai}\p{Lao}]{10})"
_UNICODE_END = (
    # The danda, the ideographic full stop and their equivalents, except a full-width decimal point; then closers.
    r"(?:(?!\uff0e\d)[\p{Sentence_Terminal}--[.!?\u2000-\u2bff]]" + f"|(?<={CJK_LETTER})[!?](?=[!?]*+[^ -~]))"
    r"\p{Sentence_Terminal}*+(?:[\p{Pe}\p{Pf}]|[\"'](?!\S))*+"
    # Japanese continues a quotation with the particle "to" or "tte".
    rf"(*SKIP)(?!(?<=\p{{Pe}})(?:と|って))|{_THAI_END}"
)
_DANDA = "\u0964"


def split_sentences(text: str) -> list[str]:
    return [text[start:end] for start, end in iterate_sentence_spans(text)]


def find_sentence_spans(text: str) -> list[tuple[int, int]]:
    return list(iterate_sentence_spans(text))


def iterate_sentence_spans(text: str, segmentation: Segmentation = "unicode") -> Iterator[tuple[int, int]]:
    """Yield the character span of each sentence, without surrounding whitespace. A line break ends a sentence."""
    for line in _LINE.finditer(text):
        boundaries = sorted({0, *_find_sentence_ends(line[0], segmentation), len(line[0])})
        for start, end in pairwise(boundaries):
            unstripped = line[0][start:end]
            if length := len(unstripped.strip()):
                offset = line.start() + end - len(unstripped.lstrip())
                yield offset, offset + length


def _find_sentence_ends(line: str, segmentation: Segmentation) -> list[int]:
    ends = _find_latin_ends(line) if _CANDIDATE_END.search(line) else []
    if requires_unicode_rules(line, segmentation):
        # A period marks an abbreviation in Thai, and in Indic text whose terminator is the danda.
        letter = r"[\u0900-\u0dff]" if _DANDA in line else r"\p{Thai}"
        abbreviation_end = compile_unicode_pattern(rf"(?<={letter}\.)")
        ends = [end for end in ends if not abbreviation_end.match(line, end)]
        ends += [match.end() for match in compile_unicode_pattern(_UNICODE_END).finditer(line)]
    else:
        ends += [match.end() for match in _IDEOGRAPHIC_END.finditer(line)]
    return [closers.end() for end in ends if (closers := _TOKENIZED_CLOSERS.match(line, end))]


def _find_latin_ends(line: str) -> list[int]:
    spans = _load_punkt().span_tokenize(_LONG_RUN.sub(_mask_excess_terminators, line))
    ends = [end for _, end in spans if not _NUMBERED_ITEM.match(line, end)]
    if line.islower():
        ends += [match.end() for match in _LOWER_CASED_END.finditer(line)]
    return ends


def _mask_excess_terminators(run: re.Match[str]) -> str:
    """Keep the last `_MAX_TERMINATORS_PER_RUN` terminators. Punkt splits a run only at its last one."""
    excess_count = len(_TERMINATOR.findall(run[0])) - _MAX_TERMINATORS_PER_RUN
    return _TERMINATOR.sub("_", run[0], excess_count) if excess_count > 0 else run[0]


@cache
def _load_punkt() -> nupunkt.PunktSentenceTokenizer:
    """Keep only nupunkt's dotted abbreviations: its model, trained on legal text, also lists "sat", "day" and "win"."""
    dotted = {word for word in nupunkt.load("default").abbreviations if "." in word}
    parameters = nupunkt.PunktParameters(
        abbrev_types=dotted | set(_ABBREVIATIONS.split()), sent_starters=set(_SENTENCE_STARTERS.split())
    )
    return nupunkt.PunktSentenceTokenizer(parameters, include_common_abbrevs=False)
