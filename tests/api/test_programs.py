"""The cache of built programs."""

import os
import shutil

from chores import answer, small


def test_the_cache_keeps_the_programs_that_were_used_lately(start, tmp_path):
    cache = tmp_path / "a [cache]*" / "clerkd"
    ours, pocls = cache / "programs/old", cache / "AB/OLD/last_accessed"
    litter, bystander = cache / "tempfile_old.cl", cache / "notes/old"
    recent = [cache / "programs/new", cache / "AB/NEW/last_accessed", cache / "tempfile_new.cl"]
    for path in (ours, pocls, litter, bystander, *recent):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
        if path not in recent:
            os.utime(path, (1, 1))
    daemon = start("--program-cache", "1", env={"XDG_CACHE_HOME": str(cache.parent)})
    assert answer(daemon.job(**small())) == [1, 3]
    assert not any(path.exists() for path in (ours, pocls.parent, litter))
    assert all(path.exists() for path in (bystander, *recent))


def test_the_cache_may_be_deleted_under_a_daemon(start, tmp_path):
    daemon = start(env={"XDG_CACHE_HOME": str(tmp_path / "cache")})
    shutil.rmtree(tmp_path / "cache")
    assert answer(daemon.job(**small())) == [1, 3]
    assert (tmp_path / "cache/clerkd/programs").is_dir()
