"""What the grid methods share: a sparse grid, neighbouring cells, merging by density, and defaults."""
