"""Standard errors and confidence intervals."""
