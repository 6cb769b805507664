"""Trace a program's CUDA calls, capture its launches, and replay them through HIP."""
