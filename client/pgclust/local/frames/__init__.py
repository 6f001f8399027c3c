"""Data frames as a source: pandas, GeoPandas, Polars, Arrow and NumPy."""
