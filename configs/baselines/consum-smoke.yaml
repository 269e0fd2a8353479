# ConSum, tiny and offline. Its scores mean nothing.
extends: [gecsum/smoke, baselines/parts/consum, baselines/sizes/smoke]
