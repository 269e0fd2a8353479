# SimMCS, tiny and offline. Its scores mean nothing.
extends: [gecsum/smoke, baselines/parts/simmcs, baselines/sizes/smoke]
finetuning: {candidates: {count: 4}}
