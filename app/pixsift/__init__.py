"""Find the bad and the repeated images in a dataset."""
