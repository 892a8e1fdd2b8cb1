"""Estimation for any family, on batches of samples."""
