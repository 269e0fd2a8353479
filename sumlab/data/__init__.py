"""Reading corpora and users' files into examples; sentence splitting; batching."""
