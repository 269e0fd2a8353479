title: "GECSum, Table 7: beam widths on CNN/DailyMail"
columns: [rougeLsum, bertscore]
kind: scores
figure: lines
sizes: {paper: [gecsum/cnndm], base: [gecsum/cnndm-base], smoke: [gecsum/smoke]}
rows:
  BART:
    set: {contrastive: null}
    from_trained: {likelihood: null, contrastive: null}
    sweep: {decoding.beams: [4, 10, 20, 50, 100]}
    paper: ["40.90 87.95", "40.76 87.84", "40.79 87.80", "40.31 87.65", "40.10 87.38"]
  GECSum:
    from_trained: {likelihood: null, contrastive: null}
    sweep: {decoding.beams: [4, 10, 20, 50, 100]}
    paper: ["45.11 90.23", "45.23 90.32", "45.55 90.42", "45.70 90.48", "45.82 90.50"]
notes:
  - As in the paper, every beam width is scored on test. None is chosen, and no other table uses these scores.
