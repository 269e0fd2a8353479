# The default recipe on bart-base and a subset of AESLC, sized for a CPU.
extends: [gecsum/default, datasets/aeslc]
data: {limit: {train: 960, validation: 600}}
model: {max_source_tokens: 96}
likelihood: {epochs: 1}
