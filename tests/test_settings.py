import os

import pytest

from pixsift.settings import usable_cores


@pytest.mark.parametrize(("quota", "cores"), [("150000 100000\n", 2), ("max 100000\n", 64)])
def test_a_containers_quota_limits_the_cores(tmp_path, monkeypatch, quota, cores):
    (tmp_path / "cpu.max").write_text(quota)
    monkeypatch.setattr("pixsift.settings.CPU_QUOTA", tmp_path / "cpu.max")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    assert usable_cores() == cores
