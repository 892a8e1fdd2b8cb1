"""The posterior, by deterministic integration."""
