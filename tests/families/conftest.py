import numpy as np
import pytest


@pytest.fixture
def quiet():
    """Families run with floating-point warnings off, as they do inside the engine."""
    with np.errstate(all="ignore"):
        yield
