"""Writing tables, folders, zips and scripts, without touching what is not pixsift's own."""
