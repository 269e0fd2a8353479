title: "GECSum, Table 3: XSum"
columns: [rouge1, rouge2, rougeLsum, bertscore, bartscore]
sizes: {paper: [gecsum/xsum], base: [gecsum/xsum-base], smoke: [gecsum/smoke]}
rows:
  BART: {quoted: true, paper: "45.14 22.27 37.25 88.17 -4.05"}
  PEGASUS: {set: {contrastive: null}, paper: "47.21 24.56 39.25 89.68 -3.89"}
  GSum:
    sizes:
      paper: [baselines/gsum-xsum]
      base: [baselines/gsum-base, datasets/xsum]
      smoke: [baselines/gsum-smoke]
    paper: "45.40 21.89 36.67 - -"
  ConSum:
    sizes:
      paper: [baselines/consum-xsum]
      base: [baselines/consum-base, datasets/xsum]
      smoke: [baselines/consum-smoke]
    paper: "47.34 24.67 39.40 - -"
  SeqCo:
    sizes:
      paper: [baselines/seqco-xsum]
      base: [baselines/seqco-base, datasets/xsum]
      smoke: [baselines/seqco-smoke]
    paper: "45.65 22.41 37.04 - -"
  GOLD-p:
    sizes:
      paper: [baselines/gold-p-xsum]
      base: [baselines/gold-p-base, datasets/xsum]
      smoke: [baselines/gold-p-smoke]
    paper: "45.75 22.26 37.30 - -"
  GOLD-s:
    sizes:
      paper: [baselines/gold-s-xsum]
      base: [baselines/gold-s-base, datasets/xsum]
      smoke: [baselines/gold-s-smoke]
    paper: "45.85 22.58 37.65 - -"
  SimCLS:
    sizes:
      paper: [baselines/simcls-xsum]
      base: [baselines/simcls-base, datasets/xsum]
      smoke: [baselines/simcls-smoke]
    paper: "47.61 24.57 39.44 69.81 -"
  SummaReranker:
    sizes:
      paper: [baselines/summareranker-xsum]
      base: [baselines/summareranker-base, datasets/xsum]
      smoke: [baselines/summareranker-smoke]
    paper: "48.12 24.95 40.00 92.14 -"
  BRIO-Ctr:
    sizes: {paper: [gecsum/parts/brio]}
    set: {contrastive: {scorer: rouge, rounds: 1, pseudo_weight: 0, reference_weight: 0, rerank: true}}
    against: PEGASUS
    paper: "48.13 25.13 39.84 - -"
  BRIO-Mul:
    sizes: {paper: [gecsum/parts/brio]}
    set: {contrastive: {scorer: rouge, rounds: 1, pseudo_weight: 0}}
    against: PEGASUS
    paper: "49.07 25.59 40.40 - -"
  SimMCS:
    sizes:
      paper: [baselines/simmcs-xsum]
      base: [baselines/simmcs-base, datasets/xsum]
      smoke: [baselines/simmcs-smoke]
    paper: "49.48 25.77 40.52 90.31 -3.73"
  GECSum: {against: PEGASUS, paper: "48.98 25.91 41.50† 91.56 -2.80†"}
notes:
  - Our BRIO rows are GECSum's ranking loss and settings with a ROUGE scorer, as a generator and as a reranker.
  - At size paper, our GSum, GOLD and SeqCo start from BART, and the other rows from PEGASUS. At size base, the comparison systems keep their CNN/DailyMail settings.
  - "Substitute: GSum's guidance comes from MemSum in place of BertSumExt; at size base, it is the first three sentences."
  - docs/baselines.md lists where the comparison systems depart from their authors' code.
