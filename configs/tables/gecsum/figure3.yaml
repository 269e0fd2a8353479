title: "GECSum, Figure 3: 0, 10 and 100 training examples"
columns: [rouge_mean]
kind: scores
figure: lines
seeds: 5
rows:
  Backbone: {set: {contrastive: null}, sweep: {data.limit.train: [0, 10, 100]}}
  GECSum: {sweep: {data.limit.train: [0, 10, 100]}}
blocks:
  CNN/DailyMail:
    sizes:
      paper: [gecsum/cnndm, gecsum/parts/few-shot, {model.name: facebook/bart-large}]
      base: [gecsum/cnndm-base, gecsum/parts/few-shot]
      smoke: [gecsum/smoke]
  XSum:
    sizes:
      paper: [gecsum/xsum, gecsum/parts/few-shot, {model.name: google/pegasus-large}]
      base: [gecsum/xsum-base, gecsum/parts/few-shot]
      smoke: [gecsum/smoke]
  SAMSum:
    sizes:
      paper: [gecsum/samsum, gecsum/parts/few-shot, {model.name: facebook/bart-large}]
      base: [gecsum/samsum-base, gecsum/parts/few-shot]
      smoke: [gecsum/smoke]
  MeQSum:
    sizes:
      paper: [gecsum/meqsum, gecsum/parts/few-shot]
      base: [gecsum/meqsum-base, gecsum/parts/few-shot]
      smoke: [gecsum/smoke]
notes:
  - Every run starts from a model that is not fine-tuned. Mean ROUGE is the mean of R-1, R-2 and R-L.
  - The paper plots these values and does not print them.
