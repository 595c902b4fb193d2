import shutil
import subprocess
import sys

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


def test_the_cache_notices_a_change_to_a_helper_in_another_file(tmp_path):
    shutil.copy(compiled.__file__, tmp_path)
    (tmp_path / "main.py").write_text(
        "from compiled import kernel, when_compiling\n"
        "from helper import value\n"
        "answer = kernel(lambda: value())\n"
        "with when_compiling(lambda: print('compiling', end=' ')): print(answer())"
    )

    def output_with(value):
        helper = f"from compiled import inlined\n@inlined\ndef value(): return {value}"
        (tmp_path / "helper.py").write_text(helper)
        return subprocess.check_output([sys.executable, "-B", tmp_path / "main.py"], text=True)

    assert [output_with(n).strip() for n in (1, 1, 2)] == ["compiling 1", "1", "compiling 2"]
