"""Array helpers and special functions that keep their digits. No statistics."""
