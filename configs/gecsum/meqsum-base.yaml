# MeQSum on bart-base, sized for a CPU.
extends: [gecsum/default, gecsum/parts/ranking, datasets/meqsum]
likelihood: {validate_every: 400}  # only at the end: 100 rows are too noisy to choose an epoch
