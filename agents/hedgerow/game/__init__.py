"""The routing game: networks, costs, paths and equilibria. It knows nothing of learning."""
