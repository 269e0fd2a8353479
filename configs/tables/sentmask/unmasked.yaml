# The effect of the mask in any SentMask config: sumlab table tables/sentmask/unmasked run=mine.yaml
title: SentMask with and without its mask
columns: [rouge1, rouge2, rougeLsum]
report: true
run: [sentmask/aeslc-c-base]
rows:
  Unmasked: {set: {extractor: null}}
  SentMask: {against: Unmasked}
notes:
  - Both rows train the same abstractor with the same settings. The unmasked one has no extractor.
