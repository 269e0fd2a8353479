# The three sentences that TextRank puts first.
extends: sentmask/default
extractor: {name: textrank, top: 3}
abstractor: null
