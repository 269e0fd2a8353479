# MTL-DA: the method and its optimizer. Merge this over a GECSum config.
extends: baselines/parts/bart-defaults
method: sumlab_baselines.mtl_da
finetuning: {lr: 3e-5, warmup: 81, steps: 810, validate_every: 81}
