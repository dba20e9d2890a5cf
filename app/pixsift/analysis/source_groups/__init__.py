"""Tying images that come from one picture or one run of footage."""
