"""What a user can do: register, scan, review, tag and export."""
