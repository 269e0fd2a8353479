# MTL-DA on MeQSum, with the published settings.
extends: [gecsum/meqsum, baselines/parts/mtl-da]
model: {name: facebook/bart-large-xsum}
likelihood: null
