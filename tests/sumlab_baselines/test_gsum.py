"""GSum's guidance and layers, against transformers and against values derived by hand."""

import copy

import pytest
import torch
from torch.nn import functional

import sumlab
from sentmask.config import Extraction
from sentmask.extractors.lead import Lead
from sumlab.base.errors import UserError
from sumlab.config.loading import load_config
from sumlab.data.examples import Example, Split
from sumlab.engine.transformer import run_encoder
from sumlab.models.preprocessors.base import Source
from sumlab_baselines.gsum.method import GSumObjective
from sumlab_baselines.gsum.model import GSum, GuidedSource
from tests import tiny
from tests.sumlab_baselines.helpers import assert_search_matches_scoring, compute_attention, perturb_weights

DATA_OVERRIDE = "data.limit={train: 4, validation: 2, test: 2}"


def create_gsum(model, top=1):
    return GSum(model, Lead(Extraction(name="lead", top=top))).eval()


def create_guided_sources():
    rows = zip(tiny.draw_token_ids(4, 4, 12, 0), tiny.draw_token_ids(4, 2, 6, 1), strict=True)
    return [GuidedSource("text", token_ids, guidance=Source("", guidance_ids)) for token_ids, guidance_ids in rows]


@pytest.mark.parametrize("kind", ["bart", "flan-t5"])
def test_the_guidance_encoder_starts_equal_and_has_its_own_last_layer(kind, wrap_hf_model):
    hf_model, token_ids = tiny.create_hf_model(kind), [5, 6, 7, 2]
    backbone = create_gsum(wrap_hf_model(hf_model)).backbone
    transformer, batch = backbone.get_transformer(), backbone.create_source_batch([Source("", token_ids)])
    actual = run_encoder(transformer.guidance_encoder, batch.tokens, batch.packing, backbone.get_options(transformer))
    [expected] = hf_model.get_encoder()(input_ids=torch.tensor([token_ids])).last_hidden_state
    torch.testing.assert_close(actual, expected, atol=1e-5, rtol=0)
    unshared_weights = set(transformer.guidance_encoder.parameters()) - set(hf_model.parameters())
    assert len(unshared_weights) == len([*transformer.encoder.layers[-1].parameters()])


def test_log_probs_equal_those_of_transformers_with_guidance_attention_after_self_attention(wrap_hf_model):
    hf_model, sources, summaries = (
        tiny.create_hf_model("bart"),
        create_guided_sources(),
        tiny.draw_token_ids(4, 2, 6, 2),
    )
    model, guidance_encoder = create_gsum(wrap_hf_model(hf_model)), copy.deepcopy(hf_model.get_encoder())
    extension, hf_model = model.backbone.extension, copy.deepcopy(hf_model)
    perturb_weights(extension.sublayers, extension.norms)
    with torch.no_grad():
        for weight in [*extension.guidance_layer.parameters(), *guidance_encoder.layers[-1].parameters()]:
            weight *= 1.5
    for layer, attention, norm in zip(hf_model.get_decoder().layers, extension.sublayers, extension.norms, strict=True):
        layer.self_attn_layer_norm.register_forward_hook(
            lambda _, __, hidden, attention=attention, norm=norm: norm(
                hidden + compute_attention(attention, hidden, guidance_states, head_count=4)
            )
        )

    scores = model.score_labels(sources, [[labels] for labels in summaries])
    for source, labels, [actual] in zip(sources, summaries, scores.log_probs, strict=True):
        guidance_states = guidance_encoder(input_ids=torch.tensor([source.guidance.token_ids])).last_hidden_state
        [logits] = hf_model(input_ids=torch.tensor([source.token_ids]), labels=torch.tensor([labels])).logits
        expected = -functional.cross_entropy(logits, torch.tensor(labels), reduction="none")
        torch.testing.assert_close(actual[: len(labels)], expected)


@pytest.mark.parametrize("kind", ["pegasus", "flan-t5"])
def test_search_attends_to_each_documents_own_guidance(kind, wrap_hf_model):
    model = create_gsum(wrap_hf_model(tiny.create_hf_model(kind)))
    perturb_weights(model.backbone.extension)
    assert_search_matches_scoring(model, create_guided_sources())


@pytest.mark.parametrize(
    ("guidance", "expected"),
    [("oracle", "Red foxes run fast.\nOld owls sleep here.\nTall trees grow."), ("extractor", "Nothing.\nCats.")],
)
def test_training_guidance(guidance, expected, small_model, tmp_path):
    # Each of the last four sentences raises ROUGE, and "Cats." raises it least.
    source = "Nothing.\nCats.\nRed foxes run fast.\nOld owls sleep here.\nTall trees grow."
    split = Split.from_examples([Example("1", source, (source.removeprefix("Nothing.\n"),))])
    config = load_config("baselines/gsum-smoke", [f"finetuning.guidance={guidance}", f"cache_dir={tmp_path}"])
    model = create_gsum(small_model, top=2)
    [item] = GSumObjective(model, split, config).prepare_examples(0, tmp_path)
    assert item.source.guidance.text == expected
    assert model.preprocessor.tokenize_split(split, tmp_path)[0].guidance.text == "Nothing.\nCats."


def test_an_extractors_run_gives_the_guidance_and_a_gsum_model_is_not_extended_again(tmp_path):
    def run_config(name, output_name, *overrides):
        return sumlab.run(name, DATA_OVERRIDE, "likelihood=null", *overrides, f"output_dir={tmp_path / output_name}")

    lead = run_config("sentmask/smoke", "lead", "abstractor=null", "extractor={name: lead, top: 1}")
    run = run_config("baselines/gsum-smoke", "gsum", f"extractor_model={lead.path}")
    [source] = sumlab.load(run.path).preprocessor.tokenize_sources(["It rains. It pours."])
    assert source.guidance.text == "It rains."
    with pytest.raises(UserError, match="does not extract sentences"):
        run_config("baselines/gsum-smoke", "refused", f"extractor_model={run.path}")
    with pytest.raises(UserError, match="extends a plain encoder-decoder"):
        run_config("baselines/gsum-smoke", "extended", f"model.name={run.path}", "extractor.name=lead")
