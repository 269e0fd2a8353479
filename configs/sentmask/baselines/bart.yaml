# BART with no mask.
extends: sentmask/default
extractor: null
