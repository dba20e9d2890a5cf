"""Ways to run the jobs in the database."""
