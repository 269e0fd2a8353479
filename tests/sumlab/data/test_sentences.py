# ruff: noqa: RUF001

import random
import subprocess
import sys

import pytest

from sumlab.data.sentences import find_sentence_spans, iterate_sentence_spans, split_sentences


@pytest.mark.parametrize(
    "sentences",
    [
        ["The cat sat.", "A dog ran."],
        ["It was a good day.", "Tom saw them win.", "Ann said no.", "Nobody left."],
        ["Dr. J. Smith met Mr. Jones at 5 p.m. on Jan. 4.", "They paid $1.50."],
        ["She left the U.S.", "The U.S. Senate did not mind."],
        ['He said "go."', '"Why?" she asked.', "Really?!", "Yes."],
        ["See Fig. 3 (e.g. the top row).", "It is No. 1 by far."],
        ["1. buy milk.", "2. go home."],
        ["mr. smith went to the u.s. on friday .", "he paid $ 1.5 bn .", "`` never again . ''", "it rained ."],
        ["-lrb- it rained . -rrb-", "they left ."],
        ["it opened in 2015.", 'he called it "a triumph."', "mr. smith agreed."],
        ["Привет мир.", "Как дела?"],
        ["你好。", "再见。"],
        ["भारत एक विशाल देश है।", "डॉ. शर्मा कहाँ हैं?", 'उसने कहा, "चलो।"', "कथा समाप्त॥"],
        ["আমি ভাত খাই।", "সে বই পড়ে।"],
        ["நான் வீட்டுக்குச் சென்றேன்.", "மழை பெய்தது."],
        ["كيف حالك؟", "أنا بخير."],
        ["ฉันชอบกินข้าวผัด และน้องชอบกินก๋วยเตี๋ยว", "ผู้จัดการสมชาย ใจดี เกิดเมื่อ พ.ศ. 2520 ที่เชียงใหม่", "วันนี้อากาศดีมาก"],
        ["Dr. Li (李明) spoke‼ loudly.", "We left."],
    ],
)
def test_joined_sentences_are_split(sentences):
    assert split_sentences(" ".join(sentences)) == sentences


@pytest.mark.parametrize(
    "sentences",
    [
        ["他说：“走吧。”", "真的吗?", "太好了!!", "价格是3.5元。"],
        ["「行こう。」と彼は言った。", "値は３．５である．", "とても高い｡", "本当ですか？"],
    ],
)
def test_cjk_sentences_are_split_without_spaces(sentences):
    assert split_sentences("".join(sentences)) == sentences


def test_latin_segmentation_splits_only_at_latin_and_ideographic_terminators():
    assert list(iterate_sentence_spans("एक। दो。तीन", "latin")) == [(0, 7), (7, 10)]


def test_run_with_many_terminators_is_split_at_its_end():
    minified_json = '{"a":"b."},' * 20_000 + "ends."
    assert split_sentences(f"It starts. {minified_json} We left.") == ["It starts.", minified_json, "We left."]


@pytest.mark.parametrize("line_break", ["\n", "\r\n", "\r", "\n \n", "\u2028"])
def test_a_line_break_ends_a_sentence(line_break):
    assert split_sentences(f"Ask Dr.{line_break}who knows") == ["Ask Dr.", "who knows"]


def test_spans_exclude_whitespace():
    assert find_sentence_spans("  One.  Two \n\tThree ") == [(2, 6), (8, 11), (14, 19)]
    assert find_sentence_spans(" \n\xa0") == find_sentence_spans("") == []


def test_spans_are_ordered_and_cover_all_non_whitespace():
    generator = random.Random(0)
    pieces = ["He", "mr.", "u.s.", "5.", "no.", "cat", "。", "''", "-rrb-", "...", *'.?!")\n\r\t\xa0\x1f😀', *" " * 9]
    pieces += ["है", "।", "好", "」", "と", "วันนี้อากาศดี"]
    for _ in range(2000):
        text = "".join(generator.choices(pieces, k=generator.randrange(25)))
        position = 0
        for start, end in find_sentence_spans(text):
            assert position <= start < end
            assert not text[position:start].strip()
            assert text[start:end].strip().splitlines() == [text[start:end]]
            position = end
        assert not text[position:].strip()


def test_one_sentence_per_line_does_not_import_punkt():
    script = (
        "import sys; from sumlab.data.sentences import split_sentences;"
        "split_sentences('One.\\nTwo?'); assert 'nupunkt' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
