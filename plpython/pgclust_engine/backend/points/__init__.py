"""Points that come one at a time from the caller's own query: clustering them, and labelling them by a model."""
