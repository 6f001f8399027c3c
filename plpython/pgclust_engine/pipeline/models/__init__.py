"""Models: what a fit stores, and how it labels new rows."""
