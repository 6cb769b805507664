"""Whole applications: from what `binaries` finds, through the driver, to verdicts and the store."""
