# GOLD-s: the method and its optimizer. Merge this over a GECSum config.
extends: baselines/parts/bart-defaults
method: sumlab_baselines.gold
select_by: [rouge2]
finetuning: {variant: s, min_weight: 0.1, min_reward: 0, lr: 2e-5, warmup: 500, steps: 20000, validate_every: 1000}
