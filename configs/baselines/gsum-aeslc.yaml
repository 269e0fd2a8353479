# GSum with the examples and optimizer of gecsum/aeslc's likelihood stage. Its guidance is the first sentence.
extends: [gecsum/aeslc, baselines/parts/gsum, baselines/sizes/base-architecture]
extractor: {name: lead, top: 1}
