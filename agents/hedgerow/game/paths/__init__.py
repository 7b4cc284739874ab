"""Sets of paths, and ways to find them."""
