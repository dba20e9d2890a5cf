"""The REST API under /api/v1. Each route parses, calls a service and returns a schema."""
