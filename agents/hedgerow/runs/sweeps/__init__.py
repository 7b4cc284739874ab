"""Many runs of one scenario: every combination of some keys, each with its replicates."""
