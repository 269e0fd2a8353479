# SummaReranker: the method and its optimizer. Merge this over a GECSum config.
extends: baselines/parts/common
method: sumlab_baselines.summareranker
reranker: {candidates: {count: 15}}
finetuning: {optimizer: adafactor, lr: 1e-5, schedule: linear, warmup: 0.05, batch_size: 64, epochs: 5}
