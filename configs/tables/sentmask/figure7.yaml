title: "SentMask, Figure 7: SentMask-C on MS2, by the number of sentences selected"
columns: [rougeLsum, bleu]
kind: grid
figure: lines
sizes:
  paper: [datasets/ms2, tables/sentmask/parts/paper]
  base: [datasets/ms2, tables/sentmask/parts/base]
  smoke: [sentmask/sizes/smoke]
rows:
  SentMask-C: {run: [sentmask/default], sweep: {extractor.top: [1, 2, 3, 4, 5]}}
  MemSum: {run: [sentmask/baselines/memsum], sweep: {extractor.top: [1, 2, 3, 4, 5]}}
notes:
  - The paper plots these values and does not print them.
