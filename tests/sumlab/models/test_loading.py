"""Checkpoints as their publishers saved them."""

import json
import shutil
from pathlib import Path

import pytest
import torch
import transformers
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file, save_file

import sumlab
from sumlab.base.errors import UserError

TEXT = "the gate is locked"
T5_SIZES = {"d_model": 8, "d_kv": 4, "d_ff": 8, "num_layers": 1, "num_heads": 2, "decoder_start_token_id": 0}


@pytest.fixture
def pegasus_directory(tmp_path):
    pieces = [("<pad>", 0.0), ("</s>", 0.0), ("<unk>", 0.0), *((letter, -1.0) for letter in "▁acdeghiklost")]
    tokenizer = transformers.PegasusTokenizer(vocab=pieces)
    sizes = {"layers": 1, "attention_heads": 2, "ffn_dim": 8}
    sizes = {f"{stack}_{key}": size for stack in ("encoder", "decoder") for key, size in sizes.items()}
    config = transformers.PegasusConfig(vocab_size=len(tokenizer), d_model=8, init_std=0.5, **sizes)
    transformers.PegasusForConditionalGeneration(config).save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    return tmp_path


def pop_weights(directory):
    weights = {name: weight.clone() for name, weight in load_file(directory / "model.safetensors").items()}
    (directory / "model.safetensors").unlink()
    return weights


def update_json(path, **values):
    path.write_text(json.dumps(json.loads(path.read_text()) | values))


def test_bin_weights_without_sinusoidal_tables_load(pegasus_directory):
    expected = sumlab.load(pegasus_directory).log_probs(TEXT, ["the gate"])
    weights = {name: weight for name, weight in pop_weights(pegasus_directory).items() if "embed_positions" not in name}
    torch.save(weights, pegasus_directory / "pytorch_model.bin")
    torch.testing.assert_close(sumlab.load(pegasus_directory).log_probs(TEXT, ["the gate"]), expected)


def test_a_pickle_with_python_objects_is_refused(pegasus_directory):
    torch.save(pop_weights(pegasus_directory) | {"path": Path("a")}, pegasus_directory / "pytorch_model.bin")
    with pytest.raises(UserError, match="Python objects"):
        sumlab.load(pegasus_directory)


@pytest.mark.parametrize(
    ("change_weights", "message"),
    [
        (lambda weights: {f"module.{name}": weight for name, weight in weights.items()}, "lacks"),
        (
            lambda weights: {name: weight for name, weight in weights.items() if "0.fc1.bias" not in name},
            "2 .*fc1.bias",
        ),
        (lambda weights: weights | {"model.encoder.layer_norm.bias": torch.zeros(3)}, "another shape .*layer_norm"),
    ],
)
def test_weights_are_never_left_random(pegasus_directory, change_weights, message):
    save_file(change_weights(pop_weights(pegasus_directory)), pegasus_directory / "model.safetensors", {"format": "pt"})
    with pytest.raises(UserError, match=message):
        sumlab.load(pegasus_directory)


def test_sinusoidal_positions_get_no_gradient(pegasus_directory):
    model = sumlab.load(pegasus_directory)
    model.log_probs(TEXT, ["the gate"])[0].sum().backward()
    assert [name for name, weight in model.get_named_weights().items() if weight.grad is None] == [
        "stock.model.encoder.embed_positions.weight",
        "stock.model.decoder.embed_positions.weight",
    ]


def test_a_bfloat16_checkpoint_loads_in_float32(pegasus_directory):
    hf_model = transformers.AutoModelForSeq2SeqLM.from_pretrained(pegasus_directory, dtype=torch.bfloat16)
    hf_model.save_pretrained(pegasus_directory)
    model = sumlab.load(pegasus_directory)
    assert {tensor.dtype for tensor in model.state_dict().values()} == {torch.float32}
    assert model.compute_fingerprint() == sumlab.load(pegasus_directory).compute_fingerprint()


def test_a_sentencepiece_file_and_the_task_prefix_are_used(tmp_path):
    task_settings = {"summarization": {"prefix": "summarize: "}}
    config = transformers.T5Config(**T5_SIZES, task_specific_params=task_settings)
    transformers.T5ForConditionalGeneration(config).save_pretrained(tmp_path)
    shutil.copy(hf_hub_download("google-t5/t5-small", "spiece.model"), tmp_path)
    [source] = sumlab.load(tmp_path).preprocessor.tokenize_sources([TEXT])
    assert source.token_ids == transformers.AutoTokenizer.from_pretrained("google-t5/t5-small").encode(
        f"summarize: {TEXT}"
    )


def test_new_token_limits_equal_transformers(small_model, tmp_path):
    small_model.save(tmp_path)
    update_json(tmp_path / "generation_config.json", min_new_tokens=19, max_new_tokens=20)
    model = sumlab.load(tmp_path)
    [source] = model.preprocessor.tokenize_sources([TEXT])
    [expected] = model.backbone.hf_model.generate(torch.tensor([source.token_ids]))
    assert len(expected) == 21
    assert model.generate([source], [0], model.decoding)[0][0].token_ids == expected[1:].tolist()


def test_a_tokenizer_without_a_backend_loads(tmp_path):
    transformers.T5ForConditionalGeneration(transformers.T5Config(**T5_SIZES, vocab_size=384)).save_pretrained(tmp_path)
    transformers.ByT5Tokenizer().save_pretrained(tmp_path)
    preprocessor = sumlab.load(tmp_path).preprocessor
    [source] = preprocessor.tokenize_sources(["é</s>"])
    assert source.token_ids == [*(byte + 3 for byte in "é</s>".encode()), 1]
    assert preprocessor.decode_tokens(source, *preprocessor.tokenize_summaries(source, ["é</s>"])) == "é</s>"


def test_an_adapter_is_refused_by_name(tmp_path):
    (tmp_path / "adapter_config.json").write_text("{}")
    with pytest.raises(UserError, match=r"adapter_config\.json"):
        sumlab.load(tmp_path)


def test_an_unsupported_architecture_is_refused_by_name(tmp_path):
    transformers.ViTConfig().save_pretrained(tmp_path)
    with pytest.raises(UserError, match="is a vit model"):
        sumlab.load(tmp_path)


def test_a_model_saved_without_its_tokenizer_is_refused(small_model, tmp_path):
    small_model.backbone.hf_model.save_pretrained(tmp_path)
    with pytest.raises(UserError, match="no tokenizer files"):
        sumlab.load(tmp_path)
