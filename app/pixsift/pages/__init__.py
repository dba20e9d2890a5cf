"""HTML routes for htmx. Each one parses, calls a service and renders."""
