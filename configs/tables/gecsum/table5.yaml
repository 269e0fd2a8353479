title: "GECSum, Table 5: MeQSum"
columns: [rouge1, rouge2, rougeLsum, bertscore, bartscore]
sizes: {paper: [gecsum/meqsum], base: [gecsum/meqsum-base], smoke: [gecsum/smoke]}
rows:
  BART: {set: {contrastive: null}, paper: "46.17 29.50 44.80 87.23 -3.43"}
  ProphetNet's question rewards:
    sizes:
      paper: [baselines/question-rewards]
      base: [baselines/question-rewards-base]
      smoke: [baselines/question-rewards-smoke]
    paper: "45.52 27.54 48.19 - -"
  MTL-DA:
    sizes: {paper: [baselines/mtl-da], base: [baselines/mtl-da-base], smoke: [baselines/mtl-da-smoke]}
    paper: "49.20 29.50 44.80 - -"
  QFCL:
    sizes: {paper: [baselines/qfcl], base: [baselines/qfcl-base], smoke: [baselines/qfcl-smoke]}
    paper: "51.48 34.16 49.08 - -"
  GECSum: {against: BART, paper: "52.28† 35.46† 50.02† 89.42† -2.98†"}
notes:
  - The paper does not publish its split of MeQSum, so our test examples may differ from its own.
  - "Substitutes: in the question rewards' row, BART for ProphetNet, zero-shot bart-large-mnli for the question-type classifier (omitted at size smoke), and runs of non-stopwords for the focus tagger; in QFCL, the same runs for Flair's chunks."
  - At size paper, MTL-DA starts from bart-large-xsum; at size base, bart-base substitutes for it.
  - docs/baselines.md lists where the comparison systems depart from their authors' code.
