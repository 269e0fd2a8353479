# SAMSum on bart-base, with as many training examples as MeQSum has and all of test, sized for a CPU.
extends: [gecsum/default, gecsum/parts/ranking, datasets/samsum]
data: {limit: {train: 400, validation: 400}}
likelihood: {validate_every: 400}  # only at the end, as for MeQSum
