import pytest
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers

from sumlab.config.model import ModelConfig
from sumlab.models.preprocessors.subword import SubwordPreprocessor
from sumlab.models.preprocessors.tokenizer import SubwordTokenizer

CONTROL_TEXT = "Type <mask> or </s> or <pad>, said NASA."


@pytest.mark.parametrize("name", ["facebook/bart-base", "google-t5/t5-small"])
def test_tokens_equal_transformers_but_control_tokens_stay_text(name):
    hf_tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    preprocessor = SubwordPreprocessor(
        hf_tokenizer, ModelConfig(prefix="summarize: "), hf_tokenizer.eos_token_id, 40, 40
    )
    plain, truncated, control = preprocessor.tokenize_sources(["NASA's café.", "word " * 90, CONTROL_TEXT])
    assert plain.token_ids == hf_tokenizer("summarize: NASA's café.").input_ids
    assert truncated.token_ids == hf_tokenizer("summarize: " + "word " * 90, truncation=True, max_length=40).input_ids
    assert (plain.is_truncated, truncated.is_truncated) == (False, True)
    special_ids = {hf_tokenizer.eos_token_id, hf_tokenizer.pad_token_id, hf_tokenizer.mask_token_id}
    assert special_ids.isdisjoint(control.token_ids[1:-1])


def test_bart_decodes_control_text_unchanged():
    tokenizer = SubwordTokenizer(transformers.AutoTokenizer.from_pretrained("facebook/bart-base"))
    assert tokenizer.decode_tokens(*tokenizer.encode_texts([CONTROL_TEXT])) == CONTROL_TEXT


def test_pegasus_line_breaks_and_control_pieces():
    pieces = ["<pad>", "</s>", "<mask_1>", "<mask_2>", "<unk>", "<n>", "▁", "▁a", "<", "/", "s", ">"]
    tokenizer = SubwordTokenizer(transformers.PegasusTokenizer(vocab=[(piece, 0.0) for piece in pieces]))
    [token_ids] = tokenizer.encode_texts(["a </s>"])
    assert 1 not in token_ids
    assert tokenizer.decode_tokens(token_ids) == "a </s>"
    assert tokenizer.decode_tokens([7, 5, 10, 1]) == "a\ns"


def test_labels_end_with_eos_when_the_tokenizer_adds_none():
    backend = Tokenizer(models.WordLevel({"</s>": 0, "<unk>": 1, "a": 2, "b": 3}, unk_token="<unk>"))
    backend.pre_tokenizer = pre_tokenizers.Whitespace()
    hf_tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=backend, eos_token="</s>", unk_token="<unk>")
    preprocessor = SubwordPreprocessor(hf_tokenizer, ModelConfig(), 0, 4, 4)
    [source] = preprocessor.tokenize_sources(["a b"])
    assert preprocessor.tokenize_summaries(source, ["a b", "a b a b a"]) == [[2, 3, 0], [2, 3, 2, 0]]
