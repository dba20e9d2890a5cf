"""Handing images to CVAT or Label Studio, and taking their corrections back as decisions."""
