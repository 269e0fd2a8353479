# The first three sentences.
extends: sentmask/default
extractor: {name: lead, top: 3}
abstractor: null
