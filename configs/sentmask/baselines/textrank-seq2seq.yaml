# The plain GRU, reading only TextRank's extract.
extends: sentmask/gru
mask: {reads: extract}
gru: {copy_words: false}
