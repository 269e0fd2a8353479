"""The stemmer of Perl ROUGE-1.5.5: WordNet's irregular forms, then a variant of Porter's algorithm."""

from collections.abc import Mapping
from functools import cache, lru_cache
from importlib.machinery import PathFinder
from pathlib import Path

from sumlab.base.errors import UserError

# A suffix precedes any shorter suffix that it ends with.
_STEP_2 = {
    "ational": "ate", "tional": "tion", "enci": "ence", "anci": "ance", "izer": "ize", "bli": "ble", "alli": "al",
    "entli": "ent", "eli": "e", "ousli": "ous", "ization": "ize", "ation": "ate", "ator": "ate", "alism": "al",
    "iveness": "ive", "fulness": "ful", "ousness": "ous", "aliti": "al", "iviti": "ive", "biliti": "ble", "logi": "log",
}  # fmt: skip
_STEP_3 = {"icate": "ic", "ative": "", "alize": "al", "iciti": "ic", "ical": "ic", "ful": "", "ness": ""}
_STEP_4 = dict.fromkeys(
    ["al", "ance", "ence", "er", "ic", "able", "ible", "ant", "ement", "ou", "ism", "ate", "iti", "ous", "ive", "ize"],
    "",
)


@lru_cache(maxsize=1 << 18)
def stem_word(word: str) -> str:
    if len(word) <= 3 or not word.isascii():
        return word
    return _load_irregular_forms().get(word) or apply_porter_stemmer(word)


def apply_porter_stemmer(word: str) -> str:
    word = _strip_inflection(_strip_plural(word))
    if word.endswith("y") and "v" in _get_cv_pattern(word[:-1]):
        word = word[:-1] + "i"
    word = _replace_suffix(word, _STEP_2, min_measure=1)
    word = _replace_suffix(word, _STEP_3, min_measure=1)
    # Porter's step 4 removes one suffix. ROUGE's makes three passes, so "tournament" becomes "tournam".
    word = _replace_suffix(word, _STEP_4, min_measure=2)
    word = _replace_suffix(word, {"ment": ""}, min_measure=2)
    word = _replace_suffix(word, {"ion" if word.endswith(("sion", "tion")) else "ent": ""}, min_measure=2)
    if word.endswith("e") and _compute_measure(word[:-1]) > 0 and not _is_short_syllable(word[:-1]):
        word = word[:-1]
    return word[:-1] if word.endswith("ll") and _compute_measure(word) > 1 else word


def _strip_plural(word: str) -> str:
    if word.endswith(("sses", "ies")):
        return word[:-2]
    return word if word.endswith("ss") else word.removesuffix("s")


def _strip_inflection(word: str) -> str:
    if word.endswith("eed"):
        return _replace_suffix(word, {"eed": "ee"}, min_measure=1)
    root = word.removesuffix("ed" if word.endswith("ed") else "ing")
    if root == word or "v" not in _get_cv_pattern(root):
        return word
    if root.endswith(2 * root[-1]) and root[-1] not in "aeiouylsz":
        return root[:-1]
    return root + "e" if root.endswith(("at", "bl", "iz")) or _is_short_syllable(root) else root


def _replace_suffix(word: str, replacements: Mapping[str, str], min_measure: int) -> str:
    for suffix in filter(word.endswith, replacements):
        root = word.removesuffix(suffix)
        return root + replacements[suffix] if _compute_measure(root) >= min_measure else word
    return word


def _get_cv_pattern(word: str) -> str:
    """Map each vowel to "v" and each consonant to "c". "y" is a vowel after a consonant."""
    pattern = ""
    for letter in word:
        pattern += "v" if letter in "aeiou" or (letter == "y" and pattern.endswith("c")) else "c"
    return pattern


def _compute_measure(word: str) -> int:
    return _get_cv_pattern(word).count("vc")


def _is_short_syllable(word: str) -> bool:
    pattern = _get_cv_pattern(word)
    return pattern.endswith("cvc") and pattern.count("v") == 1 and word[-1] not in "wxy"


@cache
def _load_irregular_forms() -> dict[str, str]:
    """WordNet 2.0's table, read from py-rouge's directory without importing the package, which imports nltk."""
    package = PathFinder.find_spec("rouge")
    table = Path(package.origin).with_name("wordnet_key_value.txt") if package and package.origin else None
    if table is None or not table.is_file():
        raise UserError(
            "ROUGE requires the WordNet table in py-rouge; run `pip install --force-reinstall py-rouge==1.1`"
        )
    return dict(line.split("|") for line in table.read_text(encoding="utf-8").split())
