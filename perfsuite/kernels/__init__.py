"""The built-in kernels. They use the standard library only."""
