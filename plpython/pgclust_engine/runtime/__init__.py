"""What every call runs with: threads, a memory budget, cancellation, messages and errors."""
