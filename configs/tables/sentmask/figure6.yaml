title: "SentMask, Figure 6: SentMask-C on MS2, by the share of sentences selected"
columns: [rougeLsum, bleu]
kind: grid
figure: lines
sizes:
  paper: [datasets/ms2, tables/sentmask/parts/paper]
  base: [datasets/ms2, tables/sentmask/parts/base]
  smoke: [sentmask/sizes/smoke]
set: {extractor.top: null}
rows:
  SentMask-C: {run: [sentmask/default], sweep: {extractor.share: [0.1, 0.2, 0.3, 0.4, 0.5]}}
  MemSum: {run: [sentmask/baselines/memsum], sweep: {extractor.share: [0.1, 0.2, 0.3, 0.4, 0.5]}}
notes:
  - The paper plots these values and does not print them.
