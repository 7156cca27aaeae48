"""The stages of the papers, as a model file holds them."""
