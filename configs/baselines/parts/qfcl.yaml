# QFCL: the method and its optimizer. Merge this over a GECSum config.
extends: baselines/parts/common
method: sumlab_baselines.qfcl
finetuning: {lr: 1e-5, schedule: constant, warmup: 0, batch_size: 16, epochs: 20}
