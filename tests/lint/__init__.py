"""Checks on the C++ sources that `./run lint` runs."""
