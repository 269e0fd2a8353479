# GOLD-p: the method and its optimizer. Merge this over a GECSum config.
extends: baselines/parts/gold-s
finetuning: {variant: p, min_weight: 0, min_reward: 1}
