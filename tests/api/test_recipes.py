"""Runs the commands of docs/recipes.md as they stand, on larger files than its own."""

import csv
import io
import itertools
import re
import subprocess
from collections import Counter, defaultdict

import pytest
from manual import ADDRESS, examples, session


def steps(heading):
    return [
        step for example in examples("docs/recipes.md", heading) for step in session(example.text)
    ]


def shell(command, daemon, folder):
    assert command.startswith("cat ") or command.count(ADDRESS) == 1
    command = command.replace(ADDRESS, f"localhost:{daemon.port}")
    done = subprocess.run(["sh", "-c", command], cwd=folder, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture
def follow(release, tmp_path):
    """Follows one recipe with other files, as a reader would, and gives the tables it downloads."""

    def follow_recipe(heading, files):
        for name, lines in files.items():
            (tmp_path / name).write_text("".join(line + "\n" for line in lines))
        tables, job = [], ""
        for command, _ in steps(heading):
            if command.startswith("cat ") and command.split()[1] in files:
                continue
            output = shell(re.sub(r"job_\d+", job, command), release, tmp_path)
            if posted := re.match(r'{"id":(\d+)', output):
                job = f"job_{posted[1]}"
            elif output and not output.startswith('{"id"'):
                tables.append(list(csv.reader(io.StringIO(output)))[1:])
        return tables

    return follow_recipe


def test_near_duplicates(follow, rng):
    families = rng.integers(2**63, size=60).tolist()

    def codes(count):
        flips = (sum({1 << bit for bit in rng.integers(64, size=3).tolist()}) for _ in range(count))
        return [families[rng.integers(60)] ^ flip & int(rng.integers(2**63)) for flip in flips]

    def lines(prefix, codes):
        return ["file,phash", *(f"{prefix}{i},{code:016x}" for i, code in enumerate(codes))]

    def apart(a, b):
        return bin(a ^ b).count("1")

    old, new = codes(200), codes(40)
    pairs, groups, nearest = follow(
        "Find near-duplicates", {"hashes.csv": lines("old", old), "new.csv": lines("new", new)}
    )
    close = [(i, j) for i, j in itertools.combinations(range(200), 2) if apart(old[i], old[j]) <= 4]
    assert [row[3:] for row in pairs] == [[f"old{i}", f"old{j}"] for i, j in close]

    first = list(range(200))
    for i, j in close:
        low, high = sorted((first[i], first[j]))
        first = [low if group == high else group for group in first]
    assert [row[2:] for row in groups] == [[f"old{i}", f"old{f}"] for i, f in enumerate(first)]

    best = [min((apart(code, other), j) for j, other in enumerate(old)) for code in new]
    assert [row[3] for row in nearest] == [f"old{j}" if d <= 4 else "" for d, j in best]


def test_group_a_table(follow, rng):
    readings, lines = defaultdict(list), ["City;Date;Temperature", "Ås;2024-01-01;"]
    for _ in range(500):
        city, degrees = rng.choice(["Ås", "Lima", "New York", "京都"]), rng.integers(-80, 160) / 4
        readings[city].append(degrees)
        lines.append(f"{city};2024-01-02;{degrees}".replace(".", ","))
    (table,) = follow("Group a table", {"weather.csv": lines})
    assert [[city, *map(float, figures)] for city, *figures in table] == [
        [city, min(seen), sum(seen) / len(seen), max(seen)]
        for city, seen in sorted(readings.items())
    ]


@pytest.mark.parametrize("spelling", ["INV-{}", "{}"])
def test_reconcile_two_lists(follow, rng, spelling):
    billed, paid = (
        Counter(map(spelling.format, rng.integers(1000, 1200, size=200))) for _ in range(2)
    )
    files = {
        "billed.txt": billed.elements(),
        "paid.csv": ["Invoice,Amount", *(f"{invoice},9.5" for invoice in paid.elements())],
    }
    assert follow("Reconcile two lists", files) == [
        [[key, str(billed[key]), str(paid[key])] for key in sorted(billed.keys() ^ paid.keys())]
    ]
