"""The state of play by agent and path, and what happens to it between rounds."""
