"""Pixels or arrays in, numbers out."""
