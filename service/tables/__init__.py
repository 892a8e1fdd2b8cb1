"""Files to columns, and results to CSV."""
