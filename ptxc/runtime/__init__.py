"""The runtime stub's Python side: building it, and starting programs on it."""
