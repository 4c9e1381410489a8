"""Sums over turns say how many turns they lack."""

from acp_timeline.projections.document.sums import Sum, cost_sum, token_sum


def turn(amount=None, tokens=None, currency="USD", **flags):
    cost = None if amount is None else {"amount": amount, "currency": currency}
    return {"cost": cost, "tokens": tokens and {"total": tokens}, "inherited": False, **flags}


def test_a_sum_counts_undone_turns_and_leaves_out_inherited_ones():
    turns = [turn(inherited=True), turn(9, 9, inherited=True), turn(0.1, 5, undone=True), turn(0.2, 7)]
    assert (cost_sum(turns), token_sum(turns)) == (Sum(0.3, 0, "USD"), Sum(12, 0))
    assert not cost_sum(turns).is_short


def test_a_turn_with_no_figure_or_in_another_currency_makes_the_sum_short():
    found = cost_sum([turn(), turn(3, currency="EUR"), turn(0.5)])
    assert (found, found.is_short) == (Sum(0.5, 2, "USD"), True)


def test_with_no_figure_at_all_there_is_no_sum():
    assert (token_sum([turn()]), token_sum([turn()]).is_short) == (Sum(None, 1), False)
