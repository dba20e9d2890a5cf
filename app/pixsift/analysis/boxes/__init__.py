"""Boxes as arrays: their identity, their faults, and whether each looks like its class."""
