"""Summaries, plots, the report and the dashboard. They take tables, never kernels."""
