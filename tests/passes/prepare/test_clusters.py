from ptxc.passes.prepare.clusters import check_clusters
from tests.passes.running import after


def test_a_cluster_of_one_block_passes_and_a_larger_one_is_refused():
    assert after(check_clusters, "ret;", directives=".reqnctapercluster 1, 1, 1").errors == []
    (error,) = after(check_clusters, "ret;", directives=".reqnctapercluster 2, 2").errors
    assert "clusters of 4 blocks" in error.message
    assert "sm_89" in error.help
