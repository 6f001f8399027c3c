"""What OPTICS, HDBSCAN* and single linkage share: core distances, the spanning tree and the cluster ordering."""
