"""One-instruction cases: every modifier that ptxas accepts, on edge and random values."""
