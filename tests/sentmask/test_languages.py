"""Extractors and the GRU on scripts other than Latin, and models stored before Unicode segmentation."""

from pathlib import Path

import pytest

import sumlab
from sentmask.config import Extraction, GruConfig, MaskConfig, MemSumConfig, WordsConfig
from sentmask.extractors.lead import Lead
from sentmask.extractors.memsum.extractor import MemSumExtractor
from sentmask.extractors.memsum.objective import MemSumObjective
from sentmask.extractors.oracle import Oracle
from sentmask.extractors.textrank import TextRank
from sentmask.method import create_gru
from sentmask.model import SentMask
from sentmask.vocabulary import END_ID, Vocabulary
from sumlab.base.files import read_json, write_jsonl
from sumlab.config.decoding import DecodingConfig
from sumlab.data.examples import Example, Split

# Random weights, exported by sumlab 0.1 together with the summaries that it gave.
FORMAT1_DIRECTORY = Path(__file__).parent / "format1"
# Sentence 2 shares words with sentences 1 and 3, which share none. The reference paraphrases sentence 3.
DOCUMENTS = {
    "chinese": ("", ["今天下雨。", "学生喜欢音乐。", "学生参观北京。", "北京举办比赛。"], "北京举办了比赛", "比赛"),
    "japanese": ("", ["雨。", "学生が歌う。", "学生と東京。", "東京の大会です。"], "東京の大会", "大会"),
    "thai": (" ", ["วันนี้อากาศร้อน", "นักเรียนชอบดนตรี", "นักเรียนเที่ยวกรุงเทพ", "กรุงเทพจัดกีฬา"], "กรุงเทพมีกีฬา", "กีฬา"),
    "hindi": (" ", ["बारिश हुई।", "छात्र गाते हैं।", "छात्र दिल्ली गए।", "दिल्ली राजधानी है।"], "राजधानी दिल्ली है", "राजधानी"),
}
WORDS = WordsConfig(width=4)


@pytest.fixture(params=DOCUMENTS)
def document(request):
    separator, sentences, reference, word = DOCUMENTS[request.param]
    return Split.from_examples([Example("1", separator.join(sentences), (reference,))]), sentences, word


def create_memsum(split):
    return MemSumExtractor(Extraction(top=1), Vocabulary.learn(split, WORDS), MemSumConfig(words=WORDS, heads=2))


def create_abstractor(split):
    return create_gru(Vocabulary.learn(split, WORDS), GruConfig(words=WORDS, hidden=4), DecodingConfig(max_length=6))


def test_textrank_and_oracle_select_by_word_overlap(document, tmp_path):
    split, sentences, _ = document
    assert TextRank(Extraction(top=1)).summarize([split[0].source]) == [sentences[2]]
    assert Oracle(Extraction(share=None)).predict(split, tmp_path)[0]["prediction"] == sentences[3]


def test_memsum_episodes_have_whole_words(document, tmp_path):
    split, _, word = document
    model = create_memsum(split)
    [example] = MemSumObjective(model, split, 0, tmp_path).prepare_examples(0, tmp_path)
    assert 3 in example.episode.sentences
    assert [model.vocabulary.ids[word] in word_ids for word_ids in example.document] == [False, False, False, True]


def test_gru_tokens_round_trip_and_are_masked_by_sentence(document):
    split, sentences, _ = document
    preprocessor = SentMask(Lead(Extraction(top=1)), create_abstractor(split), MaskConfig()).preprocessor
    [source] = preprocessor.tokenize_sources([split[0].source])
    [labels] = preprocessor.tokenize_summaries(source, [split[0].summary])
    selected_ids = [token for token, is_selected in zip(source.token_ids, source.selected, strict=True) if is_selected]
    assert labels[-1] == END_ID
    assert preprocessor.decode_tokens(source, labels) == split[0].summary
    assert preprocessor.decode_tokens(source, source.token_ids) == split[0].source
    assert preprocessor.decode_tokens(source, selected_ids).strip() == sentences[0]


def test_export_keeps_unicode_segmentation(document, tmp_path):
    split, _, _ = document
    model, texts = SentMask(create_memsum(split), create_abstractor(split), MaskConfig()), [split[0].source]
    model.save(tmp_path)
    loaded = sumlab.load(str(tmp_path))
    assert loaded.preprocessor.tokenize_sources(texts) == model.preprocessor.tokenize_sources(texts)
    assert loaded.summarize(texts) == model.summarize(texts)


@pytest.mark.parametrize("name", ["memsum_gru", "memsum_gru/extractor", "memsum_gru/abstractor", "textrank"])
def test_format1_model_gives_its_original_summaries_also_after_export(name, tmp_path):
    expected = read_json(FORMAT1_DIRECTORY / "expected.json")
    model = sumlab.load(str(FORMAT1_DIRECTORY / name))
    model.save(tmp_path)
    assert model.summarize(expected["sources"]) == expected["summaries"][name]
    assert sumlab.load(str(tmp_path)).summarize(expected["sources"]) == expected["summaries"][name]


def test_run_learns_whole_words_and_labels_its_baseline_as_the_extractor(tmp_path):
    write_jsonl(
        tmp_path / "train.jsonl", [{"source": f"दिल्ली {i} है। बारिश हुई।", "summary": "दिल्ली"} for i in range(12)]
    )
    overrides = ["abstractor=gru", "extractor.name=textrank", "likelihood=null", "data.corpus=null"]
    paths = [f"data.train={tmp_path / 'train.jsonl'}", f"output_dir={tmp_path / 'run'}"]
    run = sumlab.run("sentmask/smoke", *overrides, *paths)
    assert run.baseline_label == "extractor"
    assert run.baseline.predictions[0]["prediction"].endswith(" है।")
    assert "दिल्ली" in sumlab.load(str(tmp_path / "run")).preprocessor.inner.vocabulary.ids
