"""Pointers and state spaces, recovered from PTX's integer addresses."""
