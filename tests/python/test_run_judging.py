"""The limits for hangs and stragglers, on made-up readings."""

import random

import pytest
from backstay._run.attempt import Rank
from backstay._run.hangs import HangWatch
from backstay._run.stragglers import StragglerWatch


def seconds_until_stall(activities, *, steps=100, collectives=lambda now: 0):
    watch = HangWatch(120, 8, 1, 0)
    for now in range(8000):
        ranks = [
            Rank(n, doing, steps=steps, other_progress=collectives(now)) for n, doing in enumerate(activities)
        ]
        if stall := watch.look(ranks, now):
            return stall.kind, now
    return None


@pytest.mark.parametrize(
    ("activities", "expected"),
    [
        (["waiting", "idle"], ("hang", 121)),
        (["waiting", "waiting"], ("hang", 121)),
        (["waiting", "standstill"], ("hang", 1201)),
        (["done", "idle"], ("hang", 601)),
        (["waiting", "working"], None),
        (["waiting", "storage"], ("storage", 11)),
    ],
)
def test_the_limit_depends_on_what_the_ranks_do(activities, expected):
    assert seconds_until_stall(activities) == expected


@pytest.mark.parametrize(("doing", "limit", "stalled"), [("working", 1500, 0), ("storage", 120, 299)])
def test_the_limit_is_learnt_from_the_longest_gap_that_was_no_stall(doing, limit, stalled):
    watch = HangWatch(120, 8, 0, 0)
    for now in range(300):
        watch.look([Rank(0, doing, steps=1)], now)
    hung = next(now for now in range(300, 9000) if watch.look([Rank(0, "idle", steps=2)], now))
    assert (hung - 301, watch.stalled_s) == (limit, stalled)


def test_a_stall_of_storage_explains_nothing_long_after_it():
    watch = HangWatch(120, 8, 0, 0)
    for now in range(100):
        watch.look([Rank(0, "storage" if now < 50 else "working", steps=1)], now)
        assert bool(watch.on_storage) == (10 < now < 60)


def test_collectives_count_as_progress():
    assert seconds_until_stall(["idle", "waiting"], collectives=lambda now: now // 100) is None


def test_before_the_first_step_only_a_wait_for_another_rank_counts():
    assert seconds_until_stall(["idle", "idle"], steps=0) is None
    assert seconds_until_stall(["idle", "waiting"], steps=0) == ("hang", 601)


def named(
    ranks, windows, *, noise, slow=lambda rank, number: 1, part="compute", size=lambda rank: "", step=0.1
):
    """Each straggler, and the window in which it was named."""
    chance, watch, found = random.Random(1), StragglerWatch(ranks), []
    for number in range(windows):
        shared = step * chance.choice([0.5, 1, 3])
        for rank in range(ranks):
            window = {"number": number, "step": 1.5 * shared, "compute": shared, "data": shared / 10}
            window = {
                **window,
                **{name: window[name] * chance.lognormvariate(0, noise) for name in ("compute", "data")},
            }
            window[part] *= slow(rank, number)
            found += [(one.rank, one.part, number) for one in watch.add(rank, size(rank), window)]
    return found


@pytest.mark.parametrize("ranks", [2, 4, 64])
def test_a_rank_that_is_30_percent_slower_is_named_once_within_120_steps(ranks):
    ((rank, part, window),) = named(ranks, 200, noise=0.02, slow=lambda rank, _: 1.3 if rank == 1 else 1)
    assert (rank, part) == (1, "compute")
    assert window < 12


def test_in_a_noisy_job_it_takes_longer():
    ((rank, _, window),) = named(8, 200, noise=0.2, slow=lambda rank, _: 1.3 if rank == 1 else 1)
    assert rank == 1
    assert window > 10


@pytest.mark.parametrize("ranks", [2, 3, 16])
@pytest.mark.parametrize("noise", [0.02, 0.1, 0.2, 0.5])
def test_noise_names_nobody(ranks, noise):
    assert named(ranks, 1500, noise=noise) == []


def test_a_short_slowdown_names_nobody():
    assert (
        named(4, 100, noise=0.02, slow=lambda rank, number: 5 if rank == 1 and number % 20 < 3 else 1) == []
    )


def test_slow_loading_is_told_from_slow_work():
    assert [
        one[:2] for one in named(4, 50, noise=0.02, slow=lambda rank, _: 5 if rank == 2 else 1, part="data")
    ] == [(2, "data")]


def test_the_stages_of_a_pipeline_are_no_peers():
    assert (
        named(4, 50, noise=0.02, slow=lambda rank, _: 2 if rank > 1 else 1, size=lambda rank: str(rank > 1))
        == []
    )


def test_a_fraction_of_a_millisecond_is_not_worth_a_name():
    assert named(4, 300, noise=0.02, slow=lambda rank, _: 2 if rank == 0 else 1, step=0.0003) == []
