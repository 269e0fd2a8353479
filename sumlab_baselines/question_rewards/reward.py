"""The weighted sum of the question-type and question-focus rewards, as a scorer."""

from itertools import product

import torch
from torch import Tensor

from sumlab.candidates.scorers import Texts
from sumlab.metrics.entailment import Entailment
from sumlab.models.summarizer import Summarizer
from sumlab_baselines.focus import list_focus_words
from sumlab_baselines.losses import compute_focus_reward, compute_type_reward
from sumlab_baselines.question_rewards.config import QuestionRewardsConfig


class QuestionReward:
    def __init__(self, config: QuestionRewardsConfig) -> None:
        self.config, self.classifier = config, Entailment(config.type_model, subtract_contradiction=True)

    def __call__(self, model: Summarizer, sources: Texts, references: Texts, candidates: Texts) -> list[float]:
        focus_rewards = [
            compute_focus_reward(list_focus_words(source, candidate), list_focus_words(source, reference))
            for source, reference, candidate in zip(sources, references, candidates, strict=True)
        ]
        rewards = self.config.focus_weight * torch.tensor(focus_rewards)
        if self.config.type_weight:
            rewards += self.config.type_weight * compute_type_reward(
                *self.predict_types([*candidates, *references]).chunk(2)
            )
        return rewards.tolist()

    def predict_types(self, texts: Texts) -> Tensor:
        """Return `[texts, question_types]` flags. Each distinct text is classified once."""
        indices = {text: index for index, text in enumerate(dict.fromkeys(texts))}
        hypotheses = [f"This question is about {name}." for name in self.config.question_types]
        entailment, contradiction = torch.tensor(self.classifier.classify_pairs([*product(indices, hypotheses)])).T
        flags = entailment > self.config.type_threshold * (entailment + contradiction)
        return flags.view(len(indices), -1)[[indices[text] for text in texts]]
