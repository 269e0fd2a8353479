"""Extractors. Each returns a full ranking of a document's sentences."""
