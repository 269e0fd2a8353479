title: "GECSum, Table 8: times preferred by raters"
kind: ratings
columns: [informativeness, coherence, factuality]
study: {documents: 50, scale: null}
blocks:
  CNN/DailyMail:
    sizes: {paper: [gecsum/cnndm], base: [gecsum/cnndm-base], smoke: [gecsum/smoke]}
    rows:
      Base: {set: {contrastive: null}, paper: "23.6 22.0 24.1"}
      GECSum: {paper: "26.4 28.0 25.9"}
  XSum:
    sizes: {paper: [gecsum/xsum], base: [gecsum/xsum-base], smoke: [gecsum/smoke]}
    rows:
      Base: {set: {contrastive: null}, paper: "21.7 20.9 20.0"}
      GECSum: {paper: "28.3 29.1 30.0"}
  SAMSum:
    sizes: {paper: [gecsum/samsum], base: [gecsum/samsum-base], smoke: [gecsum/smoke]}
    rows:
      Base: {set: {contrastive: null}, paper: "25.9 21.5 23.9"}
      GECSum: {paper: "24.1 28.5 26.1"}
  MeQSum:
    sizes: {paper: [gecsum/meqsum], base: [gecsum/meqsum-base], smoke: [gecsum/smoke]}
    rows:
      Base: {set: {contrastive: null}, paper: "23.4 19.8 24.3"}
      GECSum: {paper: "26.6 30.2 25.7"}
notes:
  - The paper's figures are the mean of three raters on 50 documents.
