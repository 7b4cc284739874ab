"""Simulate how selfish drivers learn their routes."""
