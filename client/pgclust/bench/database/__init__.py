"""The benchmarks' work in PostgreSQL: making and reading tables, and measuring a backend's memory."""
