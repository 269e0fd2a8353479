# D-HGN on SAMSum, with the published settings.
extends: [gecsum/samsum, baselines/parts/d-hgn]
