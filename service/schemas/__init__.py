"""Requests and responses, one module for each call."""
