"""Bases and estimators that families build on."""
