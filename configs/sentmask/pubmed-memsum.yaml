# MemSum on the 100 / 100 / 100 PubMed papers of its authors' tutorial. Give their directory as data.path.
extends: sentmask/baselines/memsum
data: {source: text, summary: summary, summary_list: sentences}
extractor: {top: 7}
memsum:
  max_sentence_words: 50
  stop_threshold: 1  # so that validation takes seven sentences too
  train: {epochs: 3, batch_size: 4}
