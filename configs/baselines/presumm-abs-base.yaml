# BertSumAbs on a subset of AESLC, sized for a CPU.
extends: [baselines/parts/presumm-abs, datasets/aeslc, baselines/sizes/presumm-base]
data: {limit: {train: 960, validation: 100}}
model: {max_source_tokens: 96}
decoding: {beams: 2}
