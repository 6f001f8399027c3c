"""What runs only inside PostgreSQL, and the only code that sees plpy: the entry points and their `Session`."""
