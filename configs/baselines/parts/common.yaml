# Turns off GECSum's own stage, so that a system can be merged over any GECSum config.
contrastive: null
case_studies: 0
finetuning: {adam_epsilon: 1e-8}
