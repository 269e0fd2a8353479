# What GECSum as published has on every data set (Table 9, Section 12.1). A batch is the paper's batch on each of
# 4 GPUs, times the accumulation in the authors' code. The rounds add up to the paper's "max epoch" over the
# training split. The paper does not say how often it validates, or how it fine-tunes its starting model.
# The ranking loss has the weights of the authors' code; parts/literal has those that the paper prints.
method: gecsum
data: {overlap: keep}  # the official splits, so that scores compare with the paper's
likelihood: {epochs: 5, batch_size: 32, lr: 3e-5, schedule: linear, warmup: 0.1, label_smoothing: 0.1}
contrastive:
  round_size: 3200
  passes: 2
  candidates: {count: 16, diversity_penalty: 1.0}
  scorer: one_way
  reduction: offsets
  ranking_weight: 1
  margin: 0.1
  length_penalty: 0.6
  eta: 2
  label_smoothing: 0.1
  batch_size: 16
  lr: 2e-5
  schedule: inverse_sqrt
  adam_epsilon: 1e-6
  clip_norm: null
  validate_every: 1000
