# SimCLS: the method and its optimizer. Merge this over a GECSum config.
extends: baselines/parts/common
method: sumlab_baselines.simcls
finetuning: {lr: 2e-5, schedule: inverse_sqrt, warmup: 10000, batch_size: 12, epochs: 5}
