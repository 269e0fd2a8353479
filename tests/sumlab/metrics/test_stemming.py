from itertools import product

import pytest
from nltk.stem.porter import PorterStemmer

from sumlab.metrics.stemming import apply_porter_stemmer, stem_word

ROOTS = "rel hop fil fall sky happ gener condit controll agr siz troubl by tann fizz box adopt a"
SUFFIXES = """
    s sses ies ss eed ed ing y e ated bled izing ational tional ency ancy izer bly ally ently ely ously ization ation
    ator alism iveness fulness ousness ality ivity bility logy icate ative alize icity ical ful ness al ance ence er
    ic able ible ant ement ment ent ion sion ou ism ate ity ous ive ize
"""


class ThreePassPorter(PorterStemmer):
    """nltk's stemmer, with the step 4 of the Perl script."""

    def _step4(self, word):
        if not word.endswith(("ent", "ion")) or word.endswith("ement"):
            word = super()._step4(word)
        if word.endswith("ment") and self._measure(word[:-4]) > 1:
            word = word[:-4]
        return word[:-3] if word.endswith(("ent", "sion", "tion")) and self._measure(word[:-3]) > 1 else word


@pytest.mark.parametrize(
    ("word", "expected"),
    [
        ("was", "was"),
        ("children", "child"),
        ("geese", "goose"),
        ("running", "run"),
        ("tournament", "tournam"),
        ("professional", "profess"),
        ("technology", "technolog"),
        ("agreement", "agreem"),
    ],
)
def test_perls_stems(word, expected):
    assert stem_word(word) == expected


def test_porter_equals_nltk():
    library_stemmer = ThreePassPorter(PorterStemmer.MARTIN_EXTENSIONS)
    for word in map("".join, product(ROOTS.split(), SUFFIXES.split(), ["", "s", "al", "ed", "ing", "ly"])):
        if len(word) > 3 and "yy" not in word:  # nltk undoubles "yy"; the Perl script does not
            assert apply_porter_stemmer(word) == library_stemmer.stem(word), word
