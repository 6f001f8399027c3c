"""All SQL that the engine runs. It reaches a database only through the `Session` that it is handed."""
