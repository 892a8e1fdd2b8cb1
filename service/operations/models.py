"""Models and fixed parameters as requests write them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from service.errors import InvalidRequest, Refusal, TooLarge
from service.families.family import Family
from service.families.parameter import Parameter
from service.families.registry import family_named
from service.families.univariate import Univariate
from service.numerics.arrays import Array, Theta
from service.schemas.base import pointer_to
from service.schemas.limits import MOST_COMPONENTS
from service.schemas.model import Model

_MOST_TRIALS = 2.0**53


def read_model(model: Model, pointer: str = "", *, as_prior: bool = False) -> tuple[Family, Theta]:
    """The family with the Model's constants, and its theta of shape (k,)."""
    try:
        family = family_named(model.family)
    except Refusal as refusal:
        raise InvalidRequest.at(f"{pointer}/family", refusal.detail) from None
    pointer, given = f"{pointer}/parameters", model.parameters
    known = family.known if isinstance(family, Univariate) else ()
    _check_names(family, [name for name in given if name not in known], pointer)
    for parameter in family.parameters:
        if parameter.name not in given:
            raise InvalidRequest.at(
                pointer, f"{family.name} needs the parameter `{parameter.name}`."
            )
    for name in set(known) & set(given):
        _check_constant(name, given[name], f"{pointer}/{name}")
    family = family.shaped_like(given)
    if "components" in known:
        _check_constant("components", family.parameters[0].size, pointer)
    improper = family.improper_at_zero if as_prior and isinstance(family, Univariate) else ()
    entries = [
        np.zeros(1)
        if p.name in improper and given[p.name] == 0
        else _read(p, given[p.name], pointer)
        for p in family.parameters
    ]
    theta = np.concatenate([entry.ravel() for entry in entries])
    if conflict := family.conflict(theta):
        raise InvalidRequest.at(pointer, conflict)
    return family, theta


def read_fixed(family: Family, fixed: Mapping[str, Any]) -> Family:
    """The family holding those parameters."""
    if not fixed:
        return family
    _check_names(family, list(fixed), "/fixed")
    held = {p.name: _read(p, fixed[p.name], "/fixed") for p in family.parameters if p.name in fixed}
    family = family.holding(held)
    theta = family.with_fixed(np.full((len(family.row_parameters), 1), np.nan))
    if conflict := family.conflict(theta[:, 0]):
        raise InvalidRequest.at("/fixed", conflict)
    return family


def parameter_named(family: Family, name: str, pointer: str) -> Parameter:
    for parameter in family.parameters:
        if parameter.name == name:
            return parameter
    names = ", ".join(f"`{parameter.name}`" for parameter in family.parameters)
    raise InvalidRequest.at(pointer, f"{family.name} has no such parameter. It has {names}.")


def _check_names(family: Family, names: list[str], pointer: str) -> None:
    for name in names:
        parameter_named(family, name, pointer + pointer_to((name,)))


def _check_constant(name: str, value: Any, pointer: str) -> None:
    if not isinstance(value, int | float):
        raise InvalidRequest.at(pointer, f"`{name}` should be one number.")
    if name == "threshold":
        return
    least, most = (1, MOST_COMPONENTS) if name == "components" else (0, _MOST_TRIALS)
    if value < least or value % 1:
        raise InvalidRequest.at(pointer, f"`{name}` should be a whole number, {least} or more.")
    if value > most:
        raise TooLarge.at(pointer, f"At most {most:,.0f} {name} are allowed.")


def _read(parameter: Parameter, value: Any, pointer: str) -> Array:
    name, pointer = parameter.name, f"{pointer}/{parameter.name}"
    if parameter.labels is not None:
        if not (isinstance(value, dict) and value and value.keys() == set(parameter.labels)):
            raise InvalidRequest.at(pointer, f"`{name}` should map each label to a number.")
        value = [value[label] for label in parameter.labels]
    elif value is None and not parameter.shape:
        value = np.inf
    if value is None or isinstance(value, dict) or np.shape(value) != parameter.shape:
        size = " × ".join(map(str, parameter.shape))
        expected = ("one number", f"a list of {size} numbers", f"a {size} matrix")
        raise InvalidRequest.at(pointer, f"`{name}` should be {expected[len(parameter.shape)]}.")
    entries = np.array(value, dtype=float)
    if not parameter.domain.contains(entries).all():
        raise InvalidRequest.at(pointer, f"`{name}` should lie in {parameter.domain}.")
    return entries
