"""The AESLC baseline (Zhang and Tetreault 2019): a pointer extracts sentences, and a copying decoder rewrites them."""
