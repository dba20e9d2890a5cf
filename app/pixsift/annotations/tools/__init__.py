"""Work for an annotation tool, and the corrected export that comes back from it."""
