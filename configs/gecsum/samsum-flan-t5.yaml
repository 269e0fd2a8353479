# The default recipe on flan-t5-small, which is already trained on SAMSum and has not memorized it. Sized for a CPU.
extends: [gecsum/default, datasets/samsum]
model: {name: google/flan-t5-small}
likelihood: null
contrastive: {lr: 1e-4}
