# GOLD-p, tiny and offline. Its scores mean nothing.
extends: [gecsum/smoke, baselines/parts/gold-p, baselines/sizes/smoke]
