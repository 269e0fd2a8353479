# GenCompareSum on AESLC with flan-t5-small, sized for a CPU.
extends: [baselines/gencomparesum, datasets/aeslc, baselines/sizes/gencomparesum-base]
extractor: {top: 1}
