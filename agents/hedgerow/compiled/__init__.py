"""What the kernels stand on: cached compilation, and numbers that hold eight agents at once."""
