title: "GECSum, Table 4: SAMSum"
columns: [rouge1, rouge2, rougeLsum, bertscore, bartscore]
sizes: {paper: [gecsum/samsum], base: [gecsum/samsum-base], smoke: [gecsum/smoke]}
rows:
  BART: {set: {contrastive: null}, paper: "45.15 21.66 44.46 85.64 -3.88"}
  D-HGN:
    sizes: {paper: [baselines/d-hgn], base: [baselines/d-hgn-base], smoke: [baselines/d-hgn-smoke]}
    paper: "42.03 18.07 39.56 - -"
  S-BART:
    sizes: {paper: [baselines/s-bart], base: [baselines/s-bart-base], smoke: [baselines/s-bart-smoke]}
    paper: "46.07 22.60 45.00 - -"
  GECSum: {against: BART, paper: "47.37† 23.42† 46.30† 88.10† -3.25†"}
notes:
  - "Substitutes: unless their rows set `graphs`, D-HGN and S-BART have built-in graphs in place of ConceptNet's, a discourse parser's and OpenIE's. D-HGN's word vectors come from bart-base, not from GloVe."
  - The published scores of D-HGN are from py-rouge, and those of S-BART from PyPI's rouge package. Ours follow the Perl script.
  - docs/baselines.md lists where the comparison systems depart from their authors' code.
