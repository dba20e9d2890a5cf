"""From the bytes of a file to a picture, or to the reason why there is none."""
