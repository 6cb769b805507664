"""Independent threads on waves that run in lockstep."""
