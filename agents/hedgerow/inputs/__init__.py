"""Reading the networks, trips and observations that users bring."""
