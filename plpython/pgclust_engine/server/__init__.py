"""The only code that sees plpy: reading rows, self-joins, writing, errors and cancelling."""
