# D-HGN on a subset of SAMSum, sized for a CPU.
extends: [gecsum/samsum-base, baselines/parts/d-hgn, baselines/sizes/base]
gru: {words: {size: 10000, min_count: 2}}
finetuning: {max_examples: null, epochs: 16, batch_size: 16, lr: 1e-3}
