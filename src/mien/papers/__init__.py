"""The two papers' systems: features, forests, autoencoder, region network, their training and their experiments."""
