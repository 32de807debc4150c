from concurrent.futures import ThreadPoolExecutor

from chores import sql


def test_health_agrees_with_the_database_after_a_pause_and_a_resume_at_once(start):
    daemon = start()
    with ThreadPoolExecutor(4) as pool:
        for _ in range(150):
            list(pool.map(daemon.post, ["/queue/pause", "/queue/resume"] * 2))
            ((stored,),) = sql(daemon.data, "SELECT value FROM settings WHERE name = 'paused'")
            assert daemon.get("/health")["paused"] == bool(stored)
