"""The pixsift command."""
