# BertSumExt on CNN/DailyMail, with the published settings.
extends: [baselines/parts/presumm-ext, datasets/cnndm]
extraction: {warmup: 10000}
