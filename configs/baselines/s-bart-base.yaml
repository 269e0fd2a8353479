# S-BART on a subset of SAMSum and bart-base, sized for a CPU.
extends: [gecsum/samsum-base, baselines/parts/s-bart, baselines/sizes/base-architecture]
finetuning: {epochs: 8, graph_warmup: 0.05}
