# GSum on XSum, with the published settings.
extends: [gecsum/xsum, baselines/parts/gsum]
model: {name: facebook/bart-large}
