"""Names, numbers, events and outcomes as a reader is given them. Nothing here draws."""
