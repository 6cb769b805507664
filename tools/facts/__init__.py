"""Extracting runtime_stub/facts/ from the headers of NVIDIA and AMD."""
