"""The search for a verified maximum."""
