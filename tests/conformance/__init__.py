"""Kernels with the outputs of NVIDIA's hardware, and the means to run ptxc against them."""
