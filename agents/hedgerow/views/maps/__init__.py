"""The network as a picture: arrows if it is small, and otherwise a map."""
