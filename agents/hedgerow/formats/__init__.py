"""Files: networks and demand in, tables and checkpoints out."""
