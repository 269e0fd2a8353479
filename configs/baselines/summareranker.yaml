# SummaReranker on CNN/DailyMail, with the published settings.
extends: [gecsum/parts/published, datasets/cnndm, baselines/parts/summareranker]
model: {name: google/pegasus-large}
reranker: {encoder: FacebookAI/roberta-large}
