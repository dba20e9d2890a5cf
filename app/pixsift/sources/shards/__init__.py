"""Tars, zips and Parquet files as folders of their members, read in place."""
