"""PreSumm (Liu and Lapata 2019): BERT with a [CLS] token per sentence, under a classifier or a new decoder."""
