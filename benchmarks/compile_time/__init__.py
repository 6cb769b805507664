"""`make bench`: ptxc's compile time beside that of NVIDIA's ptxas, in one run."""
