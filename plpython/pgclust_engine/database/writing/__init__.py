"""Writing labels and models to the caller's tables. `target` says what a way of writing labels must do."""
