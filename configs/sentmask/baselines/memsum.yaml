# MemSum alone, stopping where it chooses to.
extends: sentmask/default
extractor: {name: memsum, share: null}
abstractor: null
