import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from clusterreport.parallel import in_order, one_ahead


def test_overlapping_calls_give_blas_its_threads_back():
    def threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    with threadpool_limits(2, user_api="blas"):
        first, second = in_order(abs, range(9)), in_order(abs, range(9))
        next(first), next(second)
        list(first)
        assert threads() == {1}
        list(second)
        assert threads() == {2}


def test_one_ahead_makes_at_most_one_more_item_and_passes_errors_on():
    made = []

    def items():
        for item in range(5):
            made.append(item)
            yield item
        raise OSError("unreadable")

    found = one_ahead(items())
    assert [next(found), next(found)] == [0, 1]
    found.close()
    assert made == [0, 1, 2]
    with pytest.raises(OSError, match="unreadable"):
        list(one_ahead(items()))
