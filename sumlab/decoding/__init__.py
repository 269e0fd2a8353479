"""Decoding strategies, and the state and constraints that they share."""
