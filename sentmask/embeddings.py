"""Word embedding initialization from a GloVe file or from a pretrained model's embeddings."""

from pathlib import Path

import torch
from torch import Tensor, nn

from sentmask.config import WordsConfig
from sentmask.vocabulary import PAD_ID, SPECIAL_TOKENS, Vocabulary
from sumlab.base.errors import UserError
from sumlab.data.formats.text import stream_lines
from sumlab.models.checkpoints import load_hf_model


def create_embeddings(vocabulary: Vocabulary, config: WordsConfig) -> nn.Embedding:
    return nn.Embedding(len(vocabulary), config.width, padding_idx=PAD_ID).requires_grad_(not config.frozen)


@torch.no_grad()
def initialize_embeddings(embeddings: nn.Embedding, vocabulary: Vocabulary, config: WordsConfig) -> None:
    """Copy the pretrained vectors. Words without one keep their random vector, rescaled to the same RMS."""
    if config.glove:
        vectors_by_id = _read_glove_vectors(Path(config.glove).expanduser(), vocabulary, config.width)
    elif config.pretrained:
        vectors_by_id = _compute_pretrained_vectors(config.pretrained, vocabulary, config.width)
    else:
        return
    if vectors_by_id:
        vectors = torch.stack(list(vectors_by_id.values()))
        embeddings.weight.mul_(vectors.square().mean().sqrt())
        embeddings.weight[list(vectors_by_id)] = vectors


def _read_glove_vectors(path: Path, vocabulary: Vocabulary, width: int) -> dict[int, Tensor]:
    vectors_by_id: dict[int, Tensor] = {}
    is_first = True
    for line_number, line in enumerate(stream_lines(path), start=1):
        word, _, remainder = line.strip().replace("\t", " ").partition(" ")
        if not word or (is_first and word.isdigit() and remainder == str(width)):  # word2vec header
            continue
        index = vocabulary.ids.get(word.lower(), PAD_ID)
        is_required = index >= len(SPECIAL_TOKENS) and index not in vectors_by_id
        if is_first or is_required:
            fields = remainder.split()
            if not is_first and len(fields) > width:  # a GloVe entry with spaces, such as ". . ."
                continue
            vector = _parse_vector(fields, width, f"{path}, line {line_number}")
            vectors_by_id |= {index: vector} if is_required else {}
        is_first = False
    if not vectors_by_id:
        raise UserError(f"{path} contains no word of the training split")
    return vectors_by_id


def _parse_vector(fields: list[str], width: int, location: str) -> Tensor:
    if len(fields) != width:
        raise UserError(f"{location}: {len(fields)} numbers follow the word, but words.width is {width}")
    try:
        return torch.tensor([*map(float, fields)])
    except ValueError as error:
        raise UserError(f"{location}: {error}") from None


def _compute_pretrained_vectors(name: str, vocabulary: Vocabulary, width: int) -> dict[int, Tensor]:
    """Return the mean of each word's subword embeddings, projected on the first `width` principal components."""
    model, tokenizer = load_hf_model(name)
    embeddings = model.get_input_embeddings().weight.float()
    if width > embeddings.shape[1]:
        raise UserError(f"words.width is {width}, but the vectors of {name} have dimension {embeddings.shape[1]}")
    embeddings = embeddings - embeddings.mean(0)
    embeddings = embeddings @ torch.linalg.eigh(embeddings.T @ embeddings).eigenvectors[:, -width:]
    embeddings /= embeddings.std()
    subword_ids = tokenizer([f" {word}" for word in vocabulary.spellings], add_special_tokens=False).input_ids
    return {
        index: embeddings[ids].mean(0) for index, ids in enumerate(subword_ids) if ids and index >= len(SPECIAL_TOKENS)
    }
