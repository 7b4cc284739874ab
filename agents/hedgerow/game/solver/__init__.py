"""Finding the equilibrium."""
