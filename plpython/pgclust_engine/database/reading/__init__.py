"""Reading a source: `plan` gives each column its role, and `reader` streams the rows."""
