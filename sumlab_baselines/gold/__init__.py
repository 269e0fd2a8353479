"""GOLD (Pang and He 2021): off-policy reinforcement learning on the references."""
