"""Every family, by name. A line here gives a family every endpoint and the common tests."""

import difflib

from service.errors import UnknownFamily
from service.families.family import Family
from service.families.normal import Normal
from service.families.weibull import Weibull

FAMILIES: dict[str, Family] = {
    family.name: family
    for family in (
        Normal(),
        Weibull(),
    )
}


def family_named(name: str) -> Family:
    if name in FAMILIES:
        return FAMILIES[name]
    nearest = difflib.get_close_matches(name[:60].lower(), FAMILIES, cutoff=0.5)
    hint = f" Did you mean {' or '.join(nearest)}?" if nearest else ""
    raise UnknownFamily(f"There is no family of that name.{hint} GET /families lists them all.")
