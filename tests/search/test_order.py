"""The search, against a linear scan."""

import itertools
import math

from hypothesis import given, settings
from hypothesis import strategies as st

from harness.search.order import Known, SearchHints, likely_after, next_releases

GOOD, BAD, SKIP, OLD = Known("good"), Known("bad"), Known("undecided"), Known("unsupported")


def search(truth, hints):
    known = [None] * len(truth)
    while wanted := next_releases(known, hints):
        assert all(known[position] is None for position in wanted)
        known[wanted[0]] = truth[wanted[0]]
    return known


def scan(labels):
    decided = [(position, label) for position, label in enumerate(labels) if label in (GOOD, BAD)]
    return [(low, high) for (low, one), (high, other) in itertools.pairwise(decided) if one != other]


@st.composite
def search_hints(draw, size):
    positions = st.integers(0, size - 1)
    first_tries = tuple(draw(st.lists(positions, max_size=2)))
    return SearchHints(frozenset(draw(st.sets(positions))), first_tries, cached=frozenset(draw(st.sets(positions))))


@settings(max_examples=300)
@given(st.data(), st.integers(1, 53))
def test_one_failing_stretch_is_found_exactly_whatever_the_hints_and_gaps(data, size):
    old, start, end = sorted(data.draw(st.tuples(*[st.integers(0, size)] * 3)))
    skipped = data.draw(st.sets(st.integers(0, size - 1)))
    truth = [SKIP if p in skipped else OLD if p < old else BAD if start <= p < end else GOOD for p in range(size)]
    known = search(truth, data.draw(search_hints(size)))
    assert scan(known) == scan(truth)
    assert (BAD in known) == (BAD in truth)


@settings(max_examples=300)
@given(st.data(), st.lists(st.sampled_from([GOOD, BAD, SKIP, OLD]), min_size=1, max_size=30))
def test_in_any_history_every_transition_named_is_true_and_no_failure_is_called_absent(data, truth):
    known = search(truth, data.draw(search_hints(len(truth))))
    assert set(scan(known)) <= set(scan(truth))
    assert BAD in known if BAD in truth else None not in known


def test_a_regression_that_is_still_there_takes_a_logarithm_of_installs():
    for first_bad in range(1, 53):
        known = search([GOOD] * first_bad + [BAD] * (53 - first_bad), SearchHints())
        assert 53 - known.count(None) <= 2 + math.ceil(math.log2(52))


def test_no_regression_among_the_29_releases_of_torch_2_takes_a_seventh_install():
    minors = SearchHints(frozenset({0, 2, 5, 8, 10, 12, 14, 15, 17, 18, 20, 21, 22, 24, 25, 27, 28}))
    for first_bad in range(1, 29):
        known = [None] * 29
        for position in next_releases(known, minors)[:2]:  # these two start together
            known[position] = GOOD if position < first_bad else BAD
        while wanted := next_releases(known, minors):
            known[wanted[0]] = GOOD if wanted[0] < first_bad else BAD
        assert 29 - known.count(None) <= 6


def test_the_oldest_release_is_run_only_when_halving_twice_finds_no_pass():
    assert search([GOOD] * 20 + [BAD] * 33, SearchHints())[:12] == [None] * 12
    always = search([BAD] * 53, SearchHints())
    assert [position for position, label in enumerate(always) if label] == [0, 12, 25, 52]
    minors = SearchHints(frozenset(range(9)))
    assert next_releases([None] * 9, minors)[:3] == [8, 4, 0]
    # Whichever of those two ends first, no download is begun in vain.
    assert {next_releases([None] * 4 + [BAD, None, None, None, end], minors)[end is None] for end in (None, BAD)} == {1}


def test_a_right_hint_at_a_short_lived_bug_takes_four_installs():
    truth = [BAD if position == 6 else GOOD for position in range(53)]
    known = search(truth, SearchHints(frozenset({0, 2, 3, 4, 6, 7, 9}), first_tries=(6,)))
    assert [position for position, label in enumerate(known) if label] == [5, 6, 7, 52]


def test_the_newest_comes_first_then_the_minor_releases_then_the_rest():
    hints = SearchHints(frozenset({0, 2, 4}))
    assert next_releases([None] * 6, hints)[0] == 5
    assert set(next_releases([None] * 5 + [GOOD], hints)) == {0, 2, 4}
    assert set(next_releases([GOOD, None, GOOD, None, GOOD, GOOD], hints)) == {1, 3}


def test_a_cached_build_is_preferred_only_near_the_midpoint():
    known = [GOOD] + [None] * 19 + [BAD]
    assert next_releases(known, SearchHints(cached=frozenset({7}))) == [7]
    assert next_releases(known, SearchHints(cached=frozenset({1}))) == [10]


def test_nightlies_only_narrow_a_transition():
    nightlies = SearchHints(optional=frozenset({1, 2, 3}))
    assert search([GOOD] * 5, nightlies) == [GOOD, None, None, None, GOOD]
    assert scan(search([GOOD, GOOD, GOOD, BAD, BAD], nightlies)) == [(2, 3)]


def test_while_halving_both_next_releases_are_guessed():
    known = [GOOD, *[None] * 7, BAD]
    assert likely_after(4, known, SearchHints()) == [6, 2]


def test_nothing_is_guessed_beside_a_look_that_is_likely_the_last():
    hints = SearchHints(minors=frozenset(range(9)), first_tries=(2,))
    before, during, after = Known("good", 0), Known("bad", 1), Known("good", 2)
    assert likely_after(3, [None, before, during, None, None, None, None, None, after], hints) == []
    assert likely_after(8, [None, before, during, after, None, None, None, None, None], hints) == []
