data: {corpus: xsum}
decoding:
  beams: 4
  min_length: 15
  max_length: 65
  no_repeat_ngram: 3
  length_penalty: 0.6
