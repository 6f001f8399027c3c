"""One module per algorithm: arrays in, labels out."""
