from roomseer_edge.core.budget import Budget


def worked_s(budget, times_s, amount=1.0):
    done_s = []
    for time_s in times_s:
        if budget.allows(time_s):
            budget.spend(time_s, amount)
            done_s.append(time_s)
    return done_s


def test_a_burst_uses_up_the_savings_and_the_rest_keeps_to_the_rate():
    assert worked_s(Budget(0.5, saved_s=4), range(13)) == [0, 1, 2, 3, 4, 6, 8, 10, 12]


def test_a_long_rest_saves_no_more_than_a_short_one():
    budget = Budget(1, saved_s=2)
    assert len(worked_s(budget, [0] * 9)) == len(worked_s(budget, [3600] * 9)) == 3


def test_an_overdraft_is_paid_back():
    assert worked_s(Budget(1, saved_s=0), range(11), amount=5) == [0, 5, 10]
