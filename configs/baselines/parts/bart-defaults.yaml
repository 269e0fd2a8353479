# The optimizer of BART's fine-tuning recipe.
extends: baselines/parts/common
finetuning: {optimizer: adamw, weight_decay: 0.01, clip_norm: 0.1, schedule: linear, label_smoothing: 0.1, batch_size: 32}
