"""A simulated card for programs to run on: docs/simulator.md. Its C++ source is `simulator/`."""
