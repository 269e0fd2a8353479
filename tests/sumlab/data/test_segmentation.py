# ruff: noqa: RUF001

import random
import subprocess
import sys

import pytest

from sumlab.data.segmentation import iterate_token_spans, join_tokens, split_tokens, split_words

TOKENIZED_TEXTS = [
    ("The U.S. didn't pay $3.5 (yet).", "The|U.S|.|didn't|pay|$|3.5|(|yet|)|."),
    ("北京是中国的首都。", "北京|是|中国|的|首都|。"),
    ("我们用iPhone 15拍照，“很好”！", "我们|用|iPhone|15|拍照|，|“|很好|”|！"),
    ("He flew to 北京大学 for a well-known talk.", "He|flew|to|北京|大学|for|a|well-known|talk|."),
    ("東京のコンピューターです。", "東京|の|コンピューター|です|。"),
    ("ฉันชอบแมว เขาซื้อรถ 2 คัน", "ฉัน|ชอบ|แมว| |เขา|ซื้อ|รถ|2|คัน"),
    ("दिल्ली-मुंबई मार्ग 5वीं बार खुला।", "दिल्ली-मुंबई|मार्ग|5वीं|बार|खुला|।"),
    ("மழை பெய்தது.", "மழை|பெய்தது|."),
    ("ශ්\u200dරී ලංකා", "ශ්\u200dරී|ලංකා"),
    ("2015년에 서울로 갔다.", "2015년에|서울로|갔다|."),
    ("كَتَبَ، ثم قرأ؟", "كَتَبَ|،|ثم|قرأ|؟"),
]


@pytest.mark.parametrize(("text", "tokens"), TOKENIZED_TEXTS)
def test_tokenization_round_trips(text, tokens):
    assert split_tokens(text) == tokens.split("|")
    assert join_tokens(tokens.split("|")) == text


def test_words_exclude_punctuation_and_spaces():
    assert split_words("दिल्ली है। 中国，ฉัน ชอบ don't") == ["दिल्ली", "है", "中国", "ฉัน", "ชอบ", "don", "t"]


def test_latin_segmentation_applies_latin_rules_to_every_script():
    assert split_tokens("中国的首都。है", "latin") == ["中国的首都", "。", "ह", "ै"]
    assert split_words("中国的首都。है", "latin") == ["中国的首都", "ह"]
    assert join_tokens(["中国", "。"], "latin") == "中国 。"


def test_token_spans_are_ordered_and_cover_all_non_whitespace():
    generator = random.Random(0)
    pieces = ["中国", "𠀀", "😀", "\ud800", "ー", "ชอบ", "\u0e31", "है", "\u093f", "\u200d", "a", "é", *"1.-' \n\t"]
    for _ in range(1000):
        text = "".join(generator.choices(pieces, k=generator.randrange(12)))
        tokens, position = split_tokens(text), 0
        for token, (start, end) in zip(tokens, iterate_token_spans(text), strict=True):
            assert position <= start < end
            assert text[start:end] == token
            position = end
        assert "".join(join_tokens(tokens).split()) == "".join(text.split())


def test_latin_text_imports_no_unicode_library():
    script = (
        "import sys; from sumlab.data.segmentation import join_tokens, split_tokens, split_words;"
        "from sumlab.data.sentences import split_sentences;"
        "text = 'Tiếng Việt — “café” ❤️ 😀 Привет. Next'; split_sentences(text); split_words(text);"
        "join_tokens(split_tokens(text)); assert not {'icu4py', 'regex'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-X", "utf8", "-c", script], check=True)
