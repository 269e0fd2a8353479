"""Summarizers: a preprocessor turns text into tokens, and a backbone scores or decodes them."""
