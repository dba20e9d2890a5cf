"""An export's members, packed again into shards of the kind that they came from."""
