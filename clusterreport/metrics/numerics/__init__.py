"""Numerical kernels: arrays in, arrays out. They know nothing of the catalog."""
