# SeqCo: the method and its optimizer. Merge this over a GECSum config.
extends: baselines/parts/bart-defaults
method: sumlab_baselines.seqco
finetuning: {lr: 4e-5, warmup: 1000, steps: 20000, validate_every: 1000}
