"""A scan from start to end, as `pixsift.scan` and the command line both run it."""
