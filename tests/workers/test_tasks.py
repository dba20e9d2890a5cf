"""Work other than scans, on Celery's workers."""

import json

from commands import environment_of, pixsift, started
from dim_sets import DIM, write_dim_set
from drawn_classes import write_classes
from pixsift.settings import Settings


def test_a_celery_worker_runs_a_model_check_and_a_search_for_repairs(tmp_path, postgres, redis):
    env = environment_of(Settings(tmp_path / "home", postgres.new_database(), broker_url=redis.url))
    drawn, dim = write_classes(tmp_path / "drawn", 8), write_dim_set(tmp_path / "dim")
    with started(env, "worker", "--workers", 1):
        result = json.loads(pixsift(env, "validate", drawn, "--json").stdout)
        pixsift(env, "scan", dim, "--no-embeddings")
        export = pixsift(env, "export", dim, tmp_path / "out.zip", "--repair")
    assert result["held_out"] == 24
    assert f"accepted: {len(DIM)}" in export.stderr
