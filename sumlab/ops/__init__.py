"""Tensor kernels, with a fast route and a fallback for each device."""
