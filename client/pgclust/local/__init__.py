"""The engine in this process: on a database without the extension, and on data frames."""
