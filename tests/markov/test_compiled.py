import numpy as np

from agents_sim import compiled


def test_a_kernel_runs_where_it_cannot_be_cached():
    namespace = {}
    exec("def double(number): return 2 * number", namespace)  # It has no file to cache beside.
    assert compiled.kernel(namespace["double"])(21) == 42


def test_spread_covers_each_item_once_even_from_inside_a_task(monkeypatch):
    monkeypatch.setattr(compiled, "_threads", lambda: 2)
    visits = np.zeros((40, 40), int)

    def rows(first, stop):
        def columns(left, right):
            visits[first:stop, left:right] += 1

        compiled.spread(columns, 40, nanoseconds=1e9)

    compiled.spread(rows, 40, nanoseconds=1e9)
    assert (visits == 1).all()
