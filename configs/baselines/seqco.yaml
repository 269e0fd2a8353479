# SeqCo on CNN/DailyMail, with the published settings.
extends: [gecsum/cnndm, baselines/parts/seqco]
model: {name: facebook/bart-large}
