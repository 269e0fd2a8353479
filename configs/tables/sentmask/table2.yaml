title: "SentMask, Table 2: MS2"
columns: [rouge1, rouge2, rougeLsum, bleu, bleu1, bleu2, bleu3, bleu4]
sizes:
  paper: [datasets/ms2, tables/sentmask/parts/paper]
  base: [datasets/ms2, tables/sentmask/parts/base]
  smoke: [sentmask/sizes/smoke]
blocks:
  Semisupervised:
    rows:
      Lead3: {run: [sentmask/baselines/lead3], paper: "25 10.5 21.78 4.77 12.12 5.76 3.47 2.14"}
      TextRank: {run: [sentmask/baselines/textrank], paper: "18.54 5.58 16.03 2.88 10.29 3.38 1.83 1.07"}
      GenCompareSum:
        run: [baselines/gencomparesum]
        sizes: {base: [baselines/sizes/gencomparesum-base], smoke: [baselines/gencomparesum-smoke]}
        set: {extractor.top: 1}
        paper: "29.83 14.22 24.96 7.71 14.15 7.22 2.99 2.99"
      TextRank + Seq2Seq:
        run: [sentmask/baselines/textrank-seq2seq]
        paper: "24.58 10.78 20.15 6.22 12.33 9.28 3.29 2.09"
      SentMask-T:
        run: [sentmask/gru]
        against: TextRank + Seq2Seq
        paper: "46.36 24.56 41.81 16.35 39.47 22 13.19 8.04"
  Supervised:
    rows:
      Seq2Seq: {run: [sentmask/baselines/seq2seq], paper: "34.45 19.25 31.64 8.27 15.67 9.54 6.02 4.41"}
      Pointer-gen: {run: [sentmask/baselines/pointer-generator], paper: "35.34 16.28 31.43 7.63 18.31 9.08 5.64 3.62"}
      Global encoding:
        run: [baselines/global-encoding]
        sizes: {base: [baselines/sizes/global-encoding-base], smoke: [baselines/global-encoding-smoke]}
        paper: "29.67 14.53 24.34 12.54 30.1 15.01 10.32 6.17"
      Presumm:
        run: [baselines/parts/presumm-abs]
        sizes: {base: [baselines/sizes/presumm-base], smoke: [baselines/presumm-abs-smoke]}
        set: {model.name: scratch}
        paper: "35.99 16.88 30.72 13.69 32.4 16.32 10.35 6.41"
      Presumm (extractive):
        run: [baselines/parts/presumm-ext]
        sizes: {base: [baselines/sizes/presumm-base], smoke: [baselines/presumm-ext-smoke]}
        set: {model.name: scratch, extractor.top: 1}
        paper: "35.99 16.88 30.72 13.69 32.4 16.32 10.35 6.41"
      BART: {run: [sentmask/baselines/bart], paper: "52.97 33.41 49.15 28.85 54.22 34.83 25.64 19.41"}
      SentMask-C: {run: [sentmask/default], against: BART, paper: "55.38 35.97 51.8 30.94 55.51 36.75 27.69 21.48"}
notes:
  - The paper does not say which BART it uses, or give the GRU's sizes or any optimiser.
  - BLEU-1 to 4 each count one order of n-grams. BLEU is not tested for significance.
  - "GenCompareSum takes one sentence. Substitute: flan-t5-base, prompted for a title, for doc2query (flan-t5-small at size base)."
  - Global encoding has layer norm in place of batch norm.
  - The paper names no variant of Presumm, so its figures stand beside BertSumAbs and BertSumExt (one sentence). Both use bert-base-uncased.
  - docs/baselines-sentmask.md lists where the comparison systems depart from their authors' code.
