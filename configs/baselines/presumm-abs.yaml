# BertSumAbs on CNN/DailyMail, with the published settings.
extends: [baselines/parts/presumm-abs, datasets/cnndm]
decoding: {beams: 5, min_length: 50, max_length: 200, length_penalty: 0.95, length_offset: 5}
likelihood: {warmup: 10000, encoder_warmup: 20000}
