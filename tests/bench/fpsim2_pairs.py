"""Times FPSim2 on a .npy of 2,048-bit codes, and prints its pairs at 0.7 and its median ms.

It has a process of its own because PyTables and the tests' tables.py have one name.
"""

import multiprocessing
import os
import statistics
import sys
import timeit

import numpy as np
from FPSim2 import FPSim2Engine
from FPSim2.FPSim2 import GenericSearch, get_bounds_range
from FPSim2.io import create_db_file


def engine_of(codes, path):
    """FPSim2 takes only molecules, so one's database is given the codes once it is loaded."""
    create_db_file([["C", 1]], path, "smiles", "Morgan", {"radius": 2, "fpSize": 2048})
    engine = FPSim2Engine(path)
    weights = np.unpackbits(codes, axis=1).sum(1)
    rows = np.column_stack([np.arange(len(codes), dtype=np.uint64), codes.view(np.uint64), weights])
    engine.storage.fps = np.ascontiguousarray(rows[np.argsort(weights, kind="stable")])
    bins = zip(*np.unique(np.sort(weights), return_index=True, return_counts=True))
    engine.storage.popcnt_bins = [(int(w), (int(start), int(start + n))) for w, start, n in bins]
    return engine


def count_pairs(first, step):
    """The loop of its symmetric_distance_matrix, over some of the rows."""
    count, fps = 0, ENGINE.fps
    for row in range(first, len(fps), step):
        low, high = get_bounds_range(fps[row], 0.7, 0, 0, ENGINE.popcnt_bins, "tanimoto")
        count += len(GenericSearch(fps[row], fps, 0.7, 0, 0, max(row + 1, low), high))
    return count


def main():
    """A process to each core: its own threads are slower, and now and then crash."""
    cores = len(os.sched_getaffinity(0))
    with multiprocessing.get_context("fork").Pool(cores) as pool:

        def search():
            return sum(pool.starmap(count_pairs, [(first, cores) for first in range(cores)]))

        print(search(), statistics.median(timeit.repeat(search, number=1, repeat=3)) * 1e3)


if __name__ == "__main__":
    ENGINE = engine_of(np.load(sys.argv[1]), sys.argv[1] + ".h5")
    main()
