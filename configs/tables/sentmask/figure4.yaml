title: "SentMask, Figure 4: SentMask-T on MS2, by the share of sentences selected"
columns: [rougeLsum, bleu]
kind: grid
figure: lines
sizes:
  paper: [datasets/ms2, tables/sentmask/parts/paper]
  base: [datasets/ms2, tables/sentmask/parts/base]
  smoke: [sentmask/sizes/smoke]
set: {extractor.top: null}
rows:
  SentMask-T: {run: [sentmask/gru], sweep: {extractor.share: [0.1, 0.2, 0.3, 0.4, 0.5]}}
  TextRank: {run: [sentmask/baselines/textrank], sweep: {extractor.share: [0.1, 0.2, 0.3, 0.4, 0.5]}}
notes:
  - The paper plots these values and does not print them.
