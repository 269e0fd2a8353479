# The GRU with no mask, copying from the whole source.
extends: sentmask/gru
extractor: null
