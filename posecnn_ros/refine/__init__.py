"""From coarse poses to exact ones, and how far to trust them."""
