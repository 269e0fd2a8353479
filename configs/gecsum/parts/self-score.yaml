# Lay this over gecsum/default for a reward without ROUGE: the paper's self-score (Eq. 6), debiased for length.
# The reference loss keeps the model from exploiting that score. No gain has been established for this recipe.
contrastive: {scorer: one_way, debias_length: true, reference_weight: 0.3, label_smoothing: 0}
