"""Tests and pictures that hold a fit against its data."""
