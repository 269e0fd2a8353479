# GSum: the method and its optimizer. Merge this over a GECSum config. MemSum substitutes for MatchSum.
extends: baselines/parts/bart-defaults
method: sumlab_baselines.gsum
extractor: {name: memsum, top: 3}
memsum: {words: {pretrained: facebook/bart-base, frozen: true}}
finetuning: {lr: 3e-5, warmup: 500, steps: 20000, validate_every: 1000}
