# SentMask-C, tiny and offline.
extends: [sentmask/default, sentmask/sizes/smoke]
