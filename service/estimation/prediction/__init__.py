"""Scoring and classifying new points."""
