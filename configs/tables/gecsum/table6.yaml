title: "GECSum, Table 6: ablations, on validation"
columns: [rouge1, rouge2, rougeLsum, bertscore]
set: {evaluate_on: validation}
blocks:
  SAMSum:
    sizes: {paper: [gecsum/samsum], base: [gecsum/samsum-base], smoke: [gecsum/smoke]}
    rows:
      GECSum: {paper: "48.21 24.31 47.08 88.96"}
      w/o Ctr: {set: {contrastive.ranking_weight: 0}, paper: "46.36 21.33 45.32 86.40"}
      w/o PST: {set: {contrastive.pseudo_weight: 0}, paper: "47.71 24.05 46.97 88.62"}
      w/o All: {set: {contrastive: {ranking_weight: 0, pseudo_weight: 0}}, paper: "46.05 21.48 45.02 86.36"}
      Gain from Ctr (%): {gain: [GECSum, w/o Ctr], paper: "3.99 13.97 3.88 2.96"}
      Gain from PST (%): {gain: [GECSum, w/o PST], paper: "1.05 1.08 0.23 0.38"}
      Gain from All (%): {gain: [GECSum, w/o All], paper: "4.69 13.18 4.58 3.01"}
  MeQSum:
    sizes: {paper: [gecsum/meqsum], base: [gecsum/meqsum-base], smoke: [gecsum/smoke]}
    rows:
      GECSum: {paper: "53.20 36.85 50.77 90.50"}
      w/o Ctr: {set: {contrastive.ranking_weight: 0}, paper: "47.04 30.13 45.40 87.97"}
      w/o PST: {set: {contrastive.pseudo_weight: 0}, paper: "52.88 36.70 50.53 90.07"}
      w/o All: {set: {contrastive: {ranking_weight: 0, pseudo_weight: 0}}, paper: "46.78 29.89 45.11 87.80"}
      Gain from Ctr (%): {gain: [GECSum, w/o Ctr], paper: "13.10 22.30 11.83 2.88"}
      Gain from PST (%): {gain: [GECSum, w/o PST], paper: "0.61 0.41 0.47 0.48"}
      Gain from All (%): {gain: [GECSum, w/o All], paper: "13.72 23.29 12.55 3.08"}
notes:
  - Ctr is the ranking loss and PST the pseudo-summary's loss. Without both, the stage trains on references alone.
