"""What an edge costs at a given flow."""
