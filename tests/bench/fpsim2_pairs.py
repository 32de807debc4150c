"""Times FPSim2 on a .npy of 2,048-bit codes, and prints its pairs at 0.7 and its median ms.

It has a process of its own because PyTables and the tests' tables.py have one name.
"""

import os
import statistics
import sys
import timeit

import numpy as np
from FPSim2 import FPSim2Engine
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


def main():
    engine = engine_of(np.load(sys.argv[1]), sys.argv[1] + ".h5")

    def search():
        return engine.symmetric_distance_matrix(0.7, n_workers=len(os.sched_getaffinity(0)))

    print(search().nnz // 2, statistics.median(timeit.repeat(search, number=1, repeat=3)) * 1e3)


if __name__ == "__main__":
    main()
