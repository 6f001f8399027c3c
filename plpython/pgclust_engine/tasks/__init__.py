"""What each SQL function does."""
