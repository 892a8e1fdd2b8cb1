"""Monte Carlo studies of the estimators, as pure functions of a study and a span of it."""
