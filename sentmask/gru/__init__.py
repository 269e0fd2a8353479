"""The GRU abstractor, with mixed additive attention and the mask-aware copy mechanism."""
