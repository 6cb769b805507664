"""Kernels with the outputs of NVIDIA's hardware: their format, and launching and judging them."""
