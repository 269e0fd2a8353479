"""MemSum (Gu, Ash and Hahnloser 2022): a policy that extracts one sentence at a time, given those extracted."""
