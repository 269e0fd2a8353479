# BertSumAbs, tiny and offline. Its scores mean nothing.
extends: [baselines/parts/presumm-abs, baselines/sizes/presumm-smoke]
