title: "GECSum, Table 2: CNN/DailyMail"
columns: [rouge1, rouge2, rougeLsum, bertscore, bartscore]
sizes: {paper: [gecsum/cnndm], base: [gecsum/cnndm-base], smoke: [gecsum/smoke]}
rows:
  BART: {set: {contrastive: null}, paper: "44.16 21.28 40.90 87.95 -3.91"}
  PEGASUS: {quoted: true, paper: "44.17 21.47 41.11 88.13 -3.83"}
  GSum:
    sizes: {paper: [baselines/gsum], base: [baselines/gsum-base], smoke: [baselines/gsum-smoke]}
    paper: "45.94 22.32 42.48 - -"
  ConSum:
    sizes: {paper: [baselines/consum], base: [baselines/consum-base], smoke: [baselines/consum-smoke]}
    paper: "44.53 21.54 41.57 - -"
  SeqCo:
    sizes: {paper: [baselines/seqco], base: [baselines/seqco-base], smoke: [baselines/seqco-smoke]}
    paper: "45.02 21.80 41.75 - -"
  GOLD-p:
    sizes: {paper: [baselines/gold-p], base: [baselines/gold-p-base], smoke: [baselines/gold-p-smoke]}
    paper: "45.40 22.01 42.25 - -"
  GOLD-s:
    sizes: {paper: [baselines/gold-s], base: [baselines/gold-s-base], smoke: [baselines/gold-s-smoke]}
    paper: "44.82 22.09 41.81 - -"
  SimCLS:
    sizes: {paper: [baselines/simcls], base: [baselines/simcls-base], smoke: [baselines/simcls-smoke]}
    paper: "46.67 22.15 43.54 66.14 -"
  SummaReranker:
    sizes:
      paper: [baselines/summareranker]
      base: [baselines/summareranker-base]
      smoke: [baselines/summareranker-smoke]
    paper: "47.16 22.55 43.87 87.74 -"
  BRIO-Ctr:
    sizes: {paper: [gecsum/parts/brio]}
    set: {contrastive: {scorer: rouge, rounds: 1, pseudo_weight: 0, reference_weight: 0, rerank: true}}
    against: BART
    paper: "47.28 22.93 44.15 - -"
  BRIO-Mul:
    sizes: {paper: [gecsum/parts/brio]}
    set: {contrastive: {scorer: rouge, rounds: 1, pseudo_weight: 0}}
    against: BART
    paper: "47.78 23.55 44.57 - -"
  SimMCS:
    sizes: {paper: [baselines/simmcs], base: [baselines/simmcs-base], smoke: [baselines/simmcs-smoke]}
    paper: "48.38 24.17 44.79 89.31 -3.50"
  GECSum: {against: BART, paper: "48.46 24.48 45.11† 90.23† -2.97†"}
notes:
  - Our BRIO rows are GECSum's ranking loss and settings with a ROUGE scorer, as a generator and as a reranker.
  - At size paper, our ConSum and SummaReranker start from PEGASUS, and the other rows from BART.
  - "Substitute: GSum's guidance comes from MemSum in place of MatchSum; at size base, it is the first three sentences."
  - docs/baselines.md lists where the comparison systems depart from their authors' code.
