import pytest
from nltk.tokenize import NLTKWordTokenizer
from rouge_score.tokenize import tokenize

from sumlab.metrics.tokenization import tokenize_words


@pytest.mark.parametrize(
    ("raw", "tokenized", "expected"),
    [
        ("A (big) [sic] {x}", "a -LRB- big -RRB- -lsb- sic -rsb- -lcb- x -rcb-", "a lrb big rrb lsb sic rsb lcb x rcb"),
        ("Doesn't, can\u2019t, won't", "does n't , ca n't , wo n't", "does n t ca n t wo n t"),
        ("Cannot gonna wanna", "can not gon na wan na", "can not gon na wan na"),
        ("gotta gimme lemme", "got ta gim me lem me", "got ta gim me lem me"),
        ("£1.5bn or 2bn", "# 1.5 bn or 2bn", "1 5 bn or 2bn"),
        ("A wannabe's scannot", "a wannabe 's scannot", "a wannabe s scannot"),
    ],
)
def test_raw_and_tokenized_text_give_the_same_words(raw, tokenized, expected):
    assert tokenize_words(raw) == tokenize_words(tokenized) == expected.split()


def test_accented_words_stay_whole():
    assert tokenize_words("İzmir'de Stra\u00adße, łódź ❤\ufe0f") == ["izmir", "de", "straße", "łódź"]


def test_ascii_only_drops_other_letters_as_perl_does():
    assert tokenize_words("Müller took 5 μg at the café", ascii_only=True) == [
        "m",
        "ller",
        "took",
        "5",
        "g",
        "at",
        "the",
        "caf",
    ]


def test_non_latin_words_are_tokenized():
    assert tokenize_words("Привет, «мир» 2020!") == ["привет", "мир", "2020"]
    assert tokenize_words("Apple发布iPhone。") == ["apple", "发", "布", "iphone"]
    assert tokenize_words("बिल्ली बैठी।") == ["बिल्ली", "बैठी"]
    assert tokenize_words("น้ำดี") == ["น้", "ำ", "ดี"]


def test_nfc_and_nfd_give_equal_tokens():
    assert tokenize_words("cafe\u0301 и\u0306") == tokenize_words("caf\u00e9 \u0439")


def test_tokens_equal_nltk_treebank_followed_by_rouge_score(sample):
    texts = [text for example in sample for text in (example.source, example.summary)]
    texts.append("We can't (or cannot) go [now]; they're gonna pay {Müller} $3.50, aren't they?")
    for text in texts:
        treebank_tokens = NLTKWordTokenizer().tokenize(text, convert_parentheses=True)
        assert tokenize_words(text, ascii_only=True) == tokenize(" ".join(treebank_tokens), stemmer=None)
