"""Generating candidates, scoring them, and selecting among them."""
