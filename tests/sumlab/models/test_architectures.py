"""Multilingual and long-input encoder-decoders, and the limits of the generic backbone."""

import json

import pytest
import torch
import transformers
from safetensors.torch import load_file

import sumlab
from sentmask.attention import mixed_attention_outputs
from sumlab.base.errors import UserError
from sumlab.config.decoding import DecodingConfig
from sumlab.config.model import ModelConfig
from sumlab.engine.prefix_tree import PrefixTrees
from sumlab.models.backbones.generic import GenericDecoderOnlyBackbone
from sumlab.models.loading import create_summarizer
from tests import tiny
from tests.backbones import create_sources, create_token_model

PIECES = [(piece, -1.0) for piece in ("<s>", "<pad>", "</s>", "<unk>", "▁", "▁a", "▁b", "a", "b")]


def create_mbart(tokenizer_class, **config):
    hf_tokenizer = tokenizer_class(vocab=PIECES)
    hf_model = tiny.create_hf_model("mbart", vocab_size=len(hf_tokenizer)).float()
    return create_summarizer(hf_model, hf_tokenizer, ModelConfig(**config)).eval(), hf_tokenizer


@pytest.mark.parametrize(
    ("tokenizer_class", "expected_source", "expected_decoder_input"),
    [
        (transformers.MBartTokenizer, ["▁a", "</s>", "de_DE"], ["fr_XX", "▁b", "</s>"]),
        (transformers.MBart50Tokenizer, ["de_DE", "▁a", "</s>"], ["</s>", "fr_XX", "▁b"]),
    ],
)
def test_language_codes_apply_in_training_search_and_the_export(
    tmp_path, tokenizer_class, expected_source, expected_decoder_input
):
    model, hf_tokenizer = create_mbart(tokenizer_class, source_language="de_DE", summary_language="fr_XX")
    model.decoding = DecodingConfig(beams=2, max_length=7)
    model.save(tmp_path)
    hf_model = transformers.AutoModelForSeq2SeqLM.from_pretrained(tmp_path)
    inputs = transformers.AutoTokenizer.from_pretrained(tmp_path)("a", text_target="b", return_tensors="pt")
    [expected_ids] = hf_model.generate(inputs.input_ids).tolist()
    assert "fr_XX" in hf_tokenizer.convert_ids_to_tokens(expected_ids[:2])
    for summarizer in (model, sumlab.load(tmp_path)):
        [source] = summarizer.preprocessor.tokenize_sources(["a"])
        labels = summarizer.preprocessor.tokenize_summaries(source, ["b"])
        trees = PrefixTrees([labels], summarizer.backbone.special_tokens.decoder_start_id, summarizer.device)
        assert hf_tokenizer.convert_ids_to_tokens(source.token_ids) == expected_source
        assert hf_tokenizer.convert_ids_to_tokens(trees.tokens.tolist()) == expected_decoder_input
        torch.testing.assert_close(-summarizer.log_probs("a", ["b"])[0].mean(), hf_model(**inputs).loss)
        assert summarizer.generate([source], [0], summarizer.decoding)[0][0].token_ids == expected_ids[1:]


def test_unknown_or_inapplicable_settings_are_refused(tokenizer):
    with pytest.raises(UserError, match=r"no language code 'de'; it has .*de_DE"):
        create_mbart(transformers.MBart50Tokenizer, source_language="de")
    for config, message in [({"source_language": "de_DE"}, "no language codes"), ({"prompt": "{source}:"}, "prefix")]:
        with pytest.raises(UserError, match=message):
            create_summarizer(tiny.create_hf_model("bart"), tokenizer, ModelConfig(**config))


@pytest.mark.parametrize("kind", ["mt5", "longt5"])
def test_untied_head_survives_loading_and_export(tokenizer, tmp_path, kind):
    hf_model = tiny.create_hf_model(kind, vocab_size=len(tokenizer)).float()
    hf_model.lm_head.weight = torch.nn.Parameter(torch.randn_like(hf_model.lm_head.weight))
    hf_model.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    settings = json.loads((tmp_path / "config.json").read_text()) | {"tie_word_embeddings": False}
    settings.pop("scale_decoder_outputs", None)
    (tmp_path / "config.json").write_text(json.dumps(settings))
    stored, results = load_file(tmp_path / "model.safetensors"), []
    sumlab.load(tmp_path).save(tmp_path / "export")
    for seed, directory in enumerate([tmp_path, tmp_path, tmp_path / "export"]):
        torch.manual_seed(seed)
        model = sumlab.load(directory)
        loaded = model.backbone.hf_model
        assert torch.equal(loaded.lm_head.weight, stored["lm_head.weight"])
        for stack in (loaded.encoder, loaded.decoder):
            assert torch.equal(stack.embed_tokens.weight, stored["shared.weight"])
        results.append(model.log_probs("the gate", ["a gate"])[0].tolist())
    assert results[0] == results[1] == results[2]


@pytest.mark.parametrize(("kind", "expected"), [("led", (16384, 1024)), ("longt5", (4096, 512)), ("mistral", (96, 32))])
def test_token_limits_come_from_the_model(tokenizer, kind, expected):
    preprocessor = create_summarizer(tiny.create_hf_model(kind), tokenizer).preprocessor
    assert (preprocessor.source_limit, preprocessor.summary_limit) == expected


def test_dynamic_rotary_positions_use_the_generic_backbone():
    hf_model = tiny.create_hf_model("llama", rope_parameters={"rope_type": "dynamic", "factor": 2.0, "rope_theta": 1e4})
    assert isinstance(create_token_model(hf_model).backbone, GenericDecoderOnlyBackbone)


def test_generic_backbone_refuses_unsupported_features():
    with pytest.raises(UserError, match=r"model\.dropout is not supported for led"):
        create_token_model(tiny.create_hf_model("led"), dropout=0.1)
    with pytest.raises(UserError, match="is recurrent"):
        create_token_model(transformers.MambaForCausalLM(transformers.MambaConfig(**tiny.LLAMA_SIZES)))
    with pytest.raises(UserError, match="takes no sentence mask"):
        create_token_model(tiny.create_hf_model("opt")).backbone.encode_sources(
            create_sources(), mixed_attention_outputs
        )


@pytest.mark.parametrize("model_type", ["bert", "whisper"])
def test_model_that_is_no_text_generator_is_refused(tmp_path, model_type):
    transformers.AutoConfig.for_model(model_type).save_pretrained(tmp_path)
    with pytest.raises(UserError, match=f"is a {model_type} model, which does not generate text"):
        sumlab.load(tmp_path)
