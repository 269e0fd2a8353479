# The GRU with no mask and no copying.
extends: sentmask/gru
extractor: null
gru: {copy_words: false}
