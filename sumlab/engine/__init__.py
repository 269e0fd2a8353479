"""The shared-prefix Transformer: one source, many summaries."""
