# GOLD-s, tiny and offline. Its scores mean nothing.
extends: [gecsum/smoke, baselines/parts/gold-s, baselines/sizes/smoke]
