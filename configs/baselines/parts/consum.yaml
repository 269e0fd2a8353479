# ConSum: the method and its optimizer. Merge this over a GECSum config.
extends: baselines/parts/common
method: sumlab_baselines.consum
finetuning: {optimizer: adafactor, lr: 1e-6, schedule: cosine, warmup: 500, batch_size: 8, epochs: 1, validate_every: 1000}
