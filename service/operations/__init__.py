"""One plain function for each call: a validated request in, a JSON-ready dict out."""
