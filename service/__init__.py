"""Statistical estimation as a service."""
