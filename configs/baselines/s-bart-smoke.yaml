# S-BART, tiny and offline. Its scores mean nothing.
extends: [gecsum/smoke, baselines/parts/s-bart, baselines/sizes/smoke]
finetuning: {graph_lr: 1e-2, graph_warmup: 0}
