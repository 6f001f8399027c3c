"""The self-join over a GiST index, which PostgreSQL runs."""
