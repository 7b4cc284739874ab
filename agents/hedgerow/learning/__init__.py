"""How agents learn: rules, rates and random draws. It knows nothing of networks."""
