title: "GECSum, Table 9: the grid, chosen on validation"
kind: grid
columns: [rouge1, rouge2, rougeLsum, rouge_mean]
blocks:
  CNN/DailyMail:
    sizes: {paper: [gecsum/cnndm, gecsum/parts/literal], base: [gecsum/cnndm-base], smoke: [gecsum/smoke]}
    rows:
      GECSum: {}
  XSum:
    sizes: {paper: [gecsum/xsum, gecsum/parts/literal], base: [gecsum/xsum-base], smoke: [gecsum/smoke]}
    rows:
      GECSum:
        only_at: [paper]
        sweep:
          contrastive.batch_size: [16, 32]
          contrastive.warmup: [6400, 10000]
          contrastive.length_penalty: [0.6, 1.0]
          contrastive.margin: [0.001, 0.01]
      # A short run would never leave the paper's warm-up, so the smaller sizes search beta and lambda only.
      GECSum, short: &short
        only_at: [base, smoke]
        sweep: {contrastive.length_penalty: [0.6, 1.0], contrastive.margin: [0.001, 0.01]}
  SAMSum:
    sizes:
      paper: [gecsum/samsum, gecsum/parts/literal, {model.name: facebook/bart-large}]
      base: [gecsum/samsum-base]
      smoke: [gecsum/smoke]
    rows:
      GECSum:
        only_at: [paper]
        sweep:
          contrastive.batch_size: [16, 32, 64]
          contrastive.warmup: [6400, 10000]
          contrastive.length_penalty: [0.6, 1.0]
          contrastive.margin: [0.001, 0.01]
      GECSum, short: *short
  MeQSum:
    sizes: {paper: [gecsum/meqsum, gecsum/parts/literal], base: [gecsum/meqsum-base], smoke: [gecsum/smoke]}
    rows:
      GECSum:
        only_at: [paper]
        sweep:
          contrastive.batch_size: [16, 32, 64]
          contrastive.warmup: [2500, 6400]
          contrastive.length_penalty: [0.6, 1.0]
          contrastive.margin: [0.001, 0.01]
      GECSum, short: *short
notes:
  - The paper gives the grid and no scores. Its batches of 1, 2 and 4 are 16, 32 and 64 over 4 GPUs, accumulated 4 times.
  - length_penalty is the paper's beta, and margin its lambda.
  - At the size paper, the ranking loss is as printed (a sum over pairs, gamma 100), not as in the authors' code.
