title: "SentMask, Figure 8: the weight of the plain attention, on MS2"
columns: [rougeLsum]
kind: grid
figure: lines
sizes:
  paper: [datasets/ms2, tables/sentmask/parts/paper]
  base: [datasets/ms2, tables/sentmask/parts/base]
  smoke: [sentmask/sizes/smoke]
blocks:
  Semisupervised:
    rows:
      SentMask-T: {run: [sentmask/gru], sweep: {mask.epsilon: [0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9, 0.95]}}
      TextRank + Seq2Seq: {run: [sentmask/baselines/textrank-seq2seq]}
  Supervised:
    rows:
      SentMask-C: {run: [sentmask/default], sweep: {mask.epsilon: [0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9, 0.95]}}
      BART: {run: [sentmask/baselines/bart]}
notes:
  - The paper plots these values and does not print them.
  - Its text gives the range of epsilon but not the steps, and does not name the baselines.
