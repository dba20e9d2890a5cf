"""Where a dataset's files are: listing and reading them. They are never written."""
