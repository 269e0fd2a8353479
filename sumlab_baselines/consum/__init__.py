"""ConSum (Sun and Li 2021): the reference must outscore the model's own greedy summary."""
