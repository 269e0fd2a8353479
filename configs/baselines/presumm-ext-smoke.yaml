# BertSumExt, tiny and offline. Its scores mean nothing.
extends: [baselines/parts/presumm-ext, baselines/sizes/presumm-smoke]
