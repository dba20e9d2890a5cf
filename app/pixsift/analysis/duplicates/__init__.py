"""Copies and similar pictures: cheap candidates, then verification on pixels."""
