"""What became of play, and which guarantees cover it."""
