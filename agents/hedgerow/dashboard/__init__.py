"""A live page on Mesa's SolaraViz. It drives a model, and draws with the plots of `views`."""
