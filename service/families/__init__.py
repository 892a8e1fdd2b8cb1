"""One file for each family, the contract that they meet, and their registry."""
