# GenCompareSum with the published settings for PubMed, and a prompted flan-t5-base for doc2query. Give data.path.
method: sumlab_baselines.gencomparesum
extractor: {top: 9}
gencomparesum:
  generator: {name: google/flan-t5-base, prefix: "Write a title for this text: "}
