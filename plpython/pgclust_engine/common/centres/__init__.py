"""What algorithms with centres share: k-means itself, and finding each row's nearest centre."""
