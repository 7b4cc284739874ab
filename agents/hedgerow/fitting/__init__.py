"""Estimating learning rates from observed play."""
