import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from service.estimation.groups import batches
from service.estimation.sample import Sample


@settings(max_examples=40)
@given(st.lists(st.integers(1, 9) | st.integers(1, 6000), min_size=1, max_size=30))
def test_each_group_gets_its_own_rows_in_order_and_padding_from_among_them(sizes):
    index = np.random.default_rng(0).permutation(np.repeat(np.arange(len(sizes)), sizes))
    x, seen = np.arange(len(index), dtype=float), []
    for groups, batch in batches(Sample(x[None]), index, index >= 0):
        weights = np.ones_like(batch.x) if batch.weights is None else batch.weights
        for group, values, counted in zip(groups, batch.x, weights, strict=True):
            np.testing.assert_array_equal(values[counted > 0], x[index == group])
            assert (index[values.astype(int)] == group).all()
            seen.append(group)
    assert sorted(seen) == list(range(len(sizes)))


def test_one_huge_group_does_not_pad_the_tiny_ones():
    index = np.concatenate([np.zeros(200_000, int), np.arange(3, 30_003) // 3])
    cells = sum(
        batch.x.size for _, batch in batches(Sample(np.ones((1, len(index)))), index, index >= 0)
    )
    assert cells == len(index)
