# SeqCo, tiny and offline. Its scores mean nothing.
extends: [gecsum/smoke, baselines/parts/seqco, baselines/sizes/smoke]
