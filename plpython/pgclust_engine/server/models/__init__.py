"""Models: what a fit stores, the table that holds it, and predictions from it."""
