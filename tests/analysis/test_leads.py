import numpy as np
import pytest
from pytest import approx
from scipy import stats

from gengap.analysis.stats.leads import Lead, Sample, least_p, trials_needed


def lead(ahead, behind, paired=False):
    return Lead(*(Sample(np.array(x, float), np.array(x, float)) for x in (ahead, behind)), paired)


def two_sided_p(x, y):
    return lead(*sorted([x, y], key=np.mean)[::-1]).p()


def permutation_p(x, y, kind):
    def difference(x, y, axis):
        return x.mean(axis) - y.mean(axis)

    test = stats.permutation_test((x, y), difference, permutation_type=kind, alternative="greater")
    return 2 * test.pvalue


def test_p_is_the_larger_of_the_permutation_tests_and_welchs():
    noisy, steady = [3, 19, 4, 8], [1, 2, 4]
    welch = stats.ttest_ind(noisy, steady, equal_var=False)
    assert lead(noisy, steady).p() == approx(welch.pvalue)
    assert lead(noisy, steady).least(0.05) == approx(welch.confidence_interval().low)
    learned, mixed = [90, 91, 92], [10, 11, 12, 13, 14, 93, 94, 95, 96]
    assert stats.ttest_ind(learned, mixed, equal_var=False).pvalue < 0.05
    assert lead(learned, mixed).p() == approx(permutation_p(learned, mixed, "independent"))


def test_paired_scores_change_places_within_their_pair():
    behind = np.array([100, 500, 300, 900, 700, 200])
    ahead = np.add(behind, [9, 10, 11, 10, 9, -1])
    assert lead(ahead, behind, True).p() == approx(permutation_p(ahead, behind, "samples"))
    assert lead(ahead, behind, True).least(0.05) == approx(
        stats.ttest_rel(ahead, behind).confidence_interval().low
    )


def test_no_lead_is_surer_than_that_all_seeds_of_one_learn_and_none_of_the_other():
    assert lead([950, 950], [100, 100]).p() == least_p(2, 2) == 2 / 2**4
    assert lead([9] * 5, [1] * 5).p() == 2 / 2**10
    assert lead([4, 4], [4, 4]).p() == 1
    assert [trials_needed(0.05 / tests) for tests in (1, 3, 10, 30)] == [3, 4, 5, 6]


@pytest.mark.parametrize("failing", [0, 0.2, 0.5])
@pytest.mark.parametrize("seeds", [(2, 2), (3, 3), (5, 5), (3, 10)])
def test_equal_methods_seldom_differ(seeds, failing):
    rng = np.random.default_rng(0)
    x, y = (
        np.where(rng.random((400, n)) < failing, 100, 950) + rng.normal(0, 15, (400, n))
        for n in seeds
    )
    p = np.array(list(map(two_sided_p, x, y)))
    assert np.mean(p < 0.05) <= 0.07 and np.mean(p < 0.005) <= 0.01


@pytest.mark.parametrize(("seeds", "level"), [(3, 0.05), (4, 0.05 / 6)])
def test_diverging_seeds_raise_no_more_false_leads(seeds, level):
    """Only where every seed of one beats every seed of the other can so few seeds give a lead."""
    rng = np.random.default_rng(0)
    scores = rng.normal(500, 50, (20_000, 2, seeds))
    diverged = rng.random(scores.shape) < 0.35
    worst, best = (np.where(diverged, end, scores) for end in (0, 1000))
    apart = np.flatnonzero(worst[:, 0].min(axis=1) > worst[:, 1].max(axis=1))
    p = np.array([Lead(*map(Sample, worst[each], best[each])).p() for each in apart])
    assert 2 * np.sum(p < level) / len(scores) <= level


@pytest.mark.parametrize("paired", [False, True])
def test_a_fault_neither_sharpens_a_lead_nor_blurs_a_defeat(paired):
    rng = np.random.default_rng(0)
    for _ in range(40):
        scores = rng.normal([[600], [500]], rng.uniform(10, 80, (2, 1)), (2, 6))
        share = (rng.random(6) < 0.3) * rng.choice([0.05, 0.3, 1], 6)
        sound = [Sample(each, each) for each in scores]
        faulty = [Sample(x * (1 - share), x * (1 - share) + 1000 * share) for x in scores]
        before = Lead(*sound, paired).p()
        assert Lead(faulty[0], sound[1], paired).p() >= 0.99 * before
        assert Lead(sound[0], faulty[1], paired).p() <= 1.01 * before
