"""The compiled rounds, and the arrays that they work on."""
