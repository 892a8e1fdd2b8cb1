"""Durable simulation jobs, on DBOS."""
