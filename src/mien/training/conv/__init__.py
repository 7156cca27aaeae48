"""Training the convolutional expert. This package alone needs PyTorch, from the `train` extra."""
