"""Waiting out an outage, for the commands that follow a task."""

from pixsift.library.progress import patiently

__all__ = ["patiently"]
