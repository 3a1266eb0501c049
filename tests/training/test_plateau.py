"""When training cools down and stops."""

from terpy.training.plateau import CHECK_EVERY, LONG_WAIT, PlateauSchedule


def cooling_step(checks, step_cost=1):
    schedule = PlateauSchedule(least_gain=0.01, step_cost=step_cost)
    for number, (loss, accuracy) in enumerate(checks, 1):
        schedule.update(number * CHECK_EVERY, loss, accuracy)
    return schedule.cooling_from


def test_steady_gains_never_cool():
    assert cooling_step([(9 * 0.9**n, 0.9) for n in range(40)]) is None


def test_a_plateau_cools_soon_if_the_program_is_good_and_late_if_not():
    assert cooling_step([(0.5, 0.9)] * 200) == 6 * CHECK_EVERY
    assert cooling_step([(0.5, 0.5)] * 200) > LONG_WAIT


def test_a_program_found_late_is_not_taken_for_a_plateau():
    assert cooling_step([(0.69, 0.5)] * 20 + [(0.66, 0.8), (0.4, 0.9), (0.3, 0.95)]) is None


def test_slow_gains_keep_a_poor_run_going_but_not_a_good_one():
    losses = [3 * 0.998**n for n in range(200)]
    assert cooling_step([(loss, 0.3) for loss in losses]) is None
    assert cooling_step([(loss, 0.9) for loss in losses]) < LONG_WAIT


def test_one_bad_check_is_not_taken_for_a_plateau():
    losses = [2.4, 0.7, 0.26, 0.2, 0.19, 0.15, 0.16, 0.15]
    assert cooling_step([(loss, 0.9) for loss in losses]) is None


def test_a_loss_that_is_nearly_gone_cools_though_it_still_falls():
    assert cooling_step([(0.3**n, 0.9) for n in range(20)]) == 6 * CHECK_EVERY


def test_dearer_steps_must_gain_more():
    checks = [(3 * 0.998**n, 0.3) for n in range(200)]
    assert cooling_step(checks, step_cost=5) > LONG_WAIT
