# Global Encoding, tiny and offline. Its scores mean nothing.
extends: [baselines/global-encoding, sentmask/sizes/smoke]
gru: {layers: 2, max_source_words: 32}
