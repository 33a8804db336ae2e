from bridgezone.reports.arms import Arm, Seed
from bridgezone.reports.curves import MOST_POINTS, curve_of


def curve(*series, statuses=()):
    statuses = statuses or ["done"] * len(series)
    seeds = [
        Seed(number, "", {"status": status}, {"tag": each} if each else {}, {})
        for number, (each, status) in enumerate(zip(series, statuses, strict=True))
    ]
    return curve_of(Arm("", {}, seeds), "tag")


def test_seeds_that_logged_at_other_steps_are_interpolated_and_never_extended():
    found = curve({10: 0.0, 30: 4.0, 50: 0.0}, {20: 10.0, 40: 20.0})
    assert found.steps.tolist() == [20, 30, 40]
    assert found.mean.tolist() == [6, 9.5, 11]
    assert [side.tolist() for side in found.band] == [[2, 4, 2], [10, 15, 20]]
    assert found.strays == [{50: 0.0}]


def test_a_failed_seed_does_not_bend_the_mean():
    found = curve({10: 1.0, 20: 1.0}, {10: -100.0}, {}, statuses=["done", "failed", "pending"])
    assert (found.mean.tolist(), found.band, found.seeds) == ([1, 1], None, 1)
    assert found.strays == [{10: -100.0}]


def test_seeds_with_no_steps_in_common_are_drawn_alone():
    found = curve({10: 1.0}, {20: 2.0})
    assert (found.seeds, found.strays) == (0, [{10: 1.0}, {20: 2.0}])


def test_a_long_curve_is_thinned_and_keeps_its_ends():
    found = curve({step: float(step) for step in range(1, 5001)})
    assert (len(found.steps), found.mean[0], found.mean[-1]) == (MOST_POINTS, 1, 5000)
