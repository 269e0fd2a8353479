# The published method on 48 articles, sized for a CPU. Give a directory with a file for each split as data.path.
extends: gecsum/cnndm
data: {corpus: null, limit: {validation: 150}}
contrastive:
  rounds: 2
  round_size: 24
  passes: 1
  batch_size: 2
  lr: 1e-5
  schedule: linear
  warmup: 2
  validate_every: end
  candidates: {count: 8}
case_studies: 0
evaluate_on: validation
