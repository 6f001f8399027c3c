"""One module per suite. Every function decorated with `case` in them is found and run."""
