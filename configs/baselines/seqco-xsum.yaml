# SeqCo on XSum, with the published settings.
extends: [gecsum/xsum, baselines/parts/seqco]
model: {name: facebook/bart-large}
