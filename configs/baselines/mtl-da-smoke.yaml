# MTL-DA, tiny and offline. Its scores mean nothing.
extends: [gecsum/smoke, baselines/parts/mtl-da, baselines/sizes/smoke]
