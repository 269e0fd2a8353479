# Merge this over a system and gecsum/smoke.
extends: baselines/sizes/base
finetuning: {max_examples: 12, batch_size: 4, lr: 1e-3}
