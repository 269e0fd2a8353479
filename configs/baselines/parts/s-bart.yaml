# S-BART: the method and its optimizer. Merge this over a GECSum config. Without `graphs`, the built-in graphs are used.
extends: baselines/parts/bart-defaults
method: sumlab_baselines.s_bart
finetuning: {lr: 3e-5, warmup: 120, graph_lr: 3e-4, graph_warmup: 60, epochs: 5}
