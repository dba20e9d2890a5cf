"""People's decisions about boxes, written into the annotation files of each format."""
