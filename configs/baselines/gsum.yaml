# GSum on CNN/DailyMail, with the published settings.
extends: [gecsum/cnndm, baselines/parts/gsum]
model: {name: facebook/bart-large}
decoding: {min_length: 55, max_length: 140}
