title: "SentMask, Figure 5: SentMask-T on MS2, by the number of sentences selected"
columns: [rougeLsum, bleu]
kind: grid
figure: lines
sizes:
  paper: [datasets/ms2, tables/sentmask/parts/paper]
  base: [datasets/ms2, tables/sentmask/parts/base]
  smoke: [sentmask/sizes/smoke]
rows:
  SentMask-T: {run: [sentmask/gru], sweep: {extractor.top: [1, 2, 3, 4, 5]}}
  TextRank: {run: [sentmask/baselines/textrank], sweep: {extractor.top: [1, 2, 3, 4, 5]}}
notes:
  - The paper plots these values and does not print them.
