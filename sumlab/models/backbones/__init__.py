"""Networks that encode sources once, then score given summaries or take decoding steps."""
