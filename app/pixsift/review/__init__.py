"""Pure rules on a snapshot: flags, groups, keepers, filters and what stays."""
