"""The functions that help to choose parameters and to judge a result."""
