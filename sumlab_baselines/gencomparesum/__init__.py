"""GenCompareSum (Bishop, Xie and Ananiadou 2022): extract the sentences most similar to generated fragments."""
