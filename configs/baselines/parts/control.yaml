# The control of a system at baselines/sizes/base: as many updates, on the references' likelihood alone.
contrastive:
  {rounds: 1, round_size: 400, batch_size: 8, lr: 2e-5, ranking_weight: 0, reference_weight: 1, pseudo_weight: 0,
   candidates: {count: 2}, scorer: rouge}
case_studies: 0
