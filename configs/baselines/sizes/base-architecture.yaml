# Merge this over an architecture for a CPU. Its stage replaces `likelihood`, with the same optimizer as gecsum/default.
extends: baselines/sizes/base
likelihood: null
finetuning: {max_examples: null, optimizer: adam, lr: 5e-5, adam_epsilon: 1e-6, weight_decay: 0, clip_norm: 1}
