"""What a sweep makes of its keys, and says of its outcome."""

import pytest

import hedgerow as hr
from examples import icml


@pytest.mark.parametrize("later", ["populations.*.rate", "populations.a", "populations.*.rate.decay"])
def test_a_key_that_would_undo_an_earlier_one_is_refused(later):
    with pytest.raises(hr.HedgerowError, match="would undo"):
        icml({"sweep": {"vary": {"populations.a.rate.decay": [0.2, 0.7], later: [1]}}})


def test_the_first_replicate_keeps_a_large_seed():
    seeds = hr.sweep(icml({"seed": 2**62 + 5, "sweep": {"replicates": 2}})).runs.seed
    assert seeds[0] == 2**62 + 5 != seeds[1]


def test_the_summary_gives_each_populations_regret_with_its_interval():
    results = hr.sweep(icml({"sweep": {"replicates": 3, "vary": {"rounds": [5, 9]}}}, noise={"std": 0.3}))
    row = results.summary.query("metric == 'average_regret' and population == 'b' and round == 9").iloc[0]
    assert f"{row['mean']:.3g} ± {row.high - row['mean']:.2g}" in repr(results).splitlines()[-1]
