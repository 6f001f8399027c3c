"""Partitions that are postgres_fdw tables: work goes to the rows, as aggregates that postgres_fdw pushes down."""
