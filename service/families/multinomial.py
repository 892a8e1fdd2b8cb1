"""The multinomial distribution: lists of tokens, each token drawn from one categorical."""

from dataclasses import dataclass

import numpy as np

from service.families.categorical import Categorical
from service.families.parameter import About
from service.families.values import Values
from service.numerics.arrays import Array, Rows
from service.numerics.lazy import lazy


@dataclass(eq=False)
class Tokens(Values):
    """One sample of lists, laid end to end in `x`. Each token has the weight of its list."""

    lists: float = 0  # the total weight of the lists

    def take(self, rows: Rows) -> "Tokens":
        return self

    @lazy
    def n(self) -> Array:
        return np.array([self.lists])


class Multinomial(Categorical):
    """`log_density` is of one token. A Model has no list length, so `draw` gives lists of one."""

    name = "multinomial"
    about = About(
        suits="A list of tokens for each observation: the words of a message, a basket's items.",
        density="Π p[token] over the list, with no multinomial coefficient",
        estimators="Each token's share of all tokens, which is unbiased. Each token has its own "
        "Clopper–Pearson interval, and a beta marginal of the Dirichlet posterior.",
        scipy="multinomial(n=len(x), p=p), less the coefficient",
        r="dmultinom(counts, prob = p), less the coefficient",
    )
    observation = "tokens"
