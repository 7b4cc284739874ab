"""Tables as users get them: in memory, or in a folder that survives interruption."""
