# BertSumExt on a subset of AESLC, sized for a CPU.
extends: [baselines/parts/presumm-ext, datasets/aeslc, baselines/sizes/presumm-base]
data: {limit: {train: 960, validation: 100}}
model: {max_source_tokens: 96}
extractor: {top: 1}
