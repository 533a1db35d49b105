import numpy as np
import pytest
from sklearn.cluster import KMeans

from gengap.analysis.stats.approximation.clusters import clusters
from gengap.analysis.stats.threads import one_thread

GRIDS = [(20,), (10, 10), (6, 6, 4, 4), (40, 50)]
POINTS = [0.1 * np.indices(shape).reshape(len(shape), -1).T for shape in GRIDS]


@pytest.mark.parametrize("points", [*POINTS, np.random.default_rng(0).random((300, 6))])
def test_the_clusters_are_those_of_scikit_learn_even_where_distances_tie(points):
    for seed, count in enumerate([1, 2, 5, 5, 12, 12, len(points) // 10]):
        with one_thread():
            fit = KMeans(count, n_init=1, random_state=seed).fit(points)
            labels, centres = clusters(points, count, seed)
        assert labels.tolist() == fit.labels_.tolist()
        np.testing.assert_allclose(centres, fit.cluster_centers_, atol=1e-12)
