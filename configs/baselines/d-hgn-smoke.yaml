# D-HGN, tiny and offline. Its scores mean nothing.
extends: [gecsum/smoke, baselines/parts/d-hgn, baselines/sizes/smoke]
gru: {words: {width: 16, pretrained: null, min_count: 2}, hidden: 16, graph_width: 8, graph_heads: 2, max_source_words: 64}
decoding: {beams: 4, min_length: 8}
