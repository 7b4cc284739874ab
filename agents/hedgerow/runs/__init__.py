"""Whole jobs: run, solve, check and sweep."""
