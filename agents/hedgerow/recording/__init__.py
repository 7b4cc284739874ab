"""From rounds to tables: which rounds are recorded, and how their rows are made."""
