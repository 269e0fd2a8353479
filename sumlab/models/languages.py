"""Language codes for multilingual encoder-decoders, such as mBART, mBART-50 and NLLB."""

from typing import Any

from sumlab.base.errors import UserError
from sumlab.config.model import ModelConfig
from sumlab.models.preprocessors.tokenizer import TextTokenizer


def apply_languages(hf_model: Any, hf_tokenizer: Any, config: ModelConfig) -> ModelConfig:
    """Set the tokenizer's languages and the decoder's first tokens, and return `config` with both languages named."""
    if not hasattr(hf_tokenizer, "src_lang"):
        if config.source_language or config.summary_language:
            raise UserError(f"{config.name} has no language codes; unset model.source_language and summary_language")
        return config
    generation, language_ids = hf_model.generation_config, _list_language_ids(hf_tokenizer)
    first_ids = generation.forced_bos_token_id, generation.decoder_start_token_id
    checkpoint_language = next((code for code, token_id in language_ids.items() if token_id in first_ids), None)
    source_language = config.source_language or hf_tokenizer.src_lang
    summary_language = (
        config.summary_language
        or config.source_language
        or checkpoint_language
        or hf_tokenizer.tgt_lang
        or source_language
    )
    for language in (source_language, summary_language):
        if language not in language_ids:
            raise UserError(f"{config.name} has no language code {language!r}; it has {', '.join(language_ids)}")
    hf_tokenizer.src_lang, hf_tokenizer.tgt_lang = source_language, summary_language

    # mBART-50's labels begin with the language code. mBART-cc25's end with it, and its decoder starts with it.
    language_id = language_ids[summary_language]
    is_first_label = language_id in TextTokenizer(hf_tokenizer).get_frame_ids(is_summary=True)[0]
    start_id = hf_tokenizer.eos_token_id if is_first_label else language_id
    hf_model.config.decoder_start_token_id = generation.decoder_start_token_id = start_id
    generation.forced_bos_token_id = language_id if is_first_label else None
    return config.model_copy(update={"source_language": source_language, "summary_language": summary_language})


def _list_language_ids(hf_tokenizer: Any) -> dict[str, int]:
    codes = [str(token) for token in hf_tokenizer.extra_special_tokens]
    return getattr(hf_tokenizer, "lang_code_to_id", None) or {
        code: hf_tokenizer.convert_tokens_to_ids(code) for code in codes
    }
