"""The word-level vocabulary of the GRU and MemSum."""

from collections import Counter
from collections.abc import Sequence
from typing import Self

from sentmask.config import WordsConfig
from sumlab.data.examples import Split
from sumlab.data.segmentation import Segmentation, split_tokens

SPECIAL_TOKENS = ("<pad>", "<unk>", "<s>", "</s>")  # tokenization splits these, so text never produces them
PAD_ID, UNKNOWN_ID, START_ID, END_ID = range(len(SPECIAL_TOKENS))


class Vocabulary:
    """Maps words to ids case-insensitively. `spellings` holds the most frequent spelling of each word."""

    def __init__(self, spellings: Sequence[str], segmentation: Segmentation = "unicode") -> None:
        self.spellings, self.segmentation = list(spellings), segmentation
        self.ids = {spelling.lower(): index for index, spelling in enumerate(spellings)}

    @classmethod
    def learn(cls, split: Split, config: WordsConfig, segmentation: Segmentation = "unicode") -> Self:
        spelling_counts: Counter[str] = Counter()
        for example in split:
            spelling_counts.update(split_tokens(f"{example.source} {example.summary}", segmentation))
        word_counts: Counter[str] = Counter()
        spellings: dict[str, str] = {}
        for spelling, count in spelling_counts.most_common():
            word_counts[spelling.lower()] += count
            spellings.setdefault(spelling.lower(), spelling)
        frequent_words = [word for word, count in word_counts.most_common(config.size) if count >= config.min_count]
        return cls([*SPECIAL_TOKENS, *(spellings[word] for word in frequent_words)], segmentation)

    def __len__(self) -> int:
        return len(self.spellings)

    def split_tokens(self, text: str) -> list[str]:
        return split_tokens(text, self.segmentation)

    def get_id(self, word: str) -> int:
        return self.ids.get(word.lower(), UNKNOWN_ID)
