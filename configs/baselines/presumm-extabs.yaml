# BertSumExtAbs on CNN/DailyMail: BertSumAbs, starting from BertSumExt's encoder.
extends: [baselines/presumm-ext, baselines/presumm-abs]
extractor: {top: 3}
