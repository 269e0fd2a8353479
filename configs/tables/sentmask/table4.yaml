title: "SentMask, Table 4: ratings from 1 to 5"
kind: ratings
columns: [informativeness, faithfulness, fluency]
study: {documents: 300, scale: 5}
blocks:
  MS2:
    sizes:
      paper: [datasets/ms2, tables/sentmask/parts/paper]
      base: [datasets/ms2, tables/sentmask/parts/base]
      smoke: [sentmask/sizes/smoke]
    rows:
      TextRank: {run: [sentmask/baselines/textrank], paper: "3.584 3.5666 3.5726"}
      GenCompareSum:
        run: [baselines/gencomparesum]
        sizes: {base: [baselines/sizes/gencomparesum-base], smoke: [baselines/gencomparesum-smoke]}
        set: {extractor.top: 1}
        paper: "3.6293 3.6306 3.2687"
      TextRank + Seq2Seq: {run: [sentmask/baselines/textrank-seq2seq], paper: "3.6266 3.6393 3.636"}
      SentMask-T: {run: [sentmask/gru], paper: "3.8326 3.8393 3.8433"}
      AESLC:
        run: [baselines/aeslc]
        sizes: {base: [baselines/sizes/aeslc-base], smoke: [baselines/aeslc-smoke]}
        paper: "3.682 3.6853 3.6833"
      Transformer: {run: [sentmask/baselines/transformer], set: {model.name: scratch}, paper: "3.816 3.862 3.8366"}
      Pointer-gen: {run: [sentmask/baselines/pointer-generator], paper: "3.8146 3.83 3.822"}
      BART: {run: [sentmask/baselines/bart], paper: "3.8693 3.8833 3.8533"}
      SentMask-C: {run: [sentmask/default], paper: "3.9333 3.9373 3.9406"}
  AESLC:
    sizes:
      paper: [datasets/aeslc, tables/sentmask/parts/paper]
      base: [datasets/aeslc, tables/sentmask/parts/base]
      smoke: [sentmask/sizes/smoke]
    rows:
      TextRank: {run: [sentmask/baselines/textrank], set: {extractor.top: 1}, paper: "2.5893 2.572 2.582"}
      GenCompareSum:
        run: [baselines/gencomparesum]
        sizes: {base: [baselines/sizes/gencomparesum-base], smoke: [baselines/gencomparesum-smoke]}
        set: {extractor.top: 1}
        paper: "2.6493 2.6506 2.646"
      TextRank + Seq2Seq: {run: [sentmask/baselines/textrank-seq2seq], paper: "2.6406 2.644 2.6526"}
      SentMask-T: {run: [sentmask/gru], paper: "2.8106 2.8233 2.8273"}
      AESLC:
        run: [baselines/aeslc]
        sizes: {base: [baselines/sizes/aeslc-base], smoke: [baselines/aeslc-smoke]}
        paper: "2.7033 2.7066 2.7046"
      Transformer: {run: [sentmask/baselines/transformer], set: {model.name: scratch}, paper: "2.8533 2.8166 2.8206"}
      Pointer-gen: {run: [sentmask/baselines/pointer-generator], paper: "2.8066 2.862 2.8586"}
      BART: {run: [sentmask/baselines/bart], paper: "2.88 2.8873 2.8746"}
      SentMask-C: {run: [sentmask/default], paper: "2.9466 2.954 2.9493"}
notes:
  - The paper's figures are the mean of five raters on 300 documents.
  - "GenCompareSum takes one sentence. Substitute: flan-t5-base, prompted for a title, for doc2query (flan-t5-small at size base)."
  - "Substitutes in AESLC's row: ROUGE-1 for the reward model of human ratings, and sumlab's copying GRU for the abstractor."
  - docs/baselines-sentmask.md lists where the comparison systems depart from their authors' code.
