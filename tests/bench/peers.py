"""Runs the peer programs that are built on peer.hpp, and checks their answers."""

import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np


def time_peer(bench, name, workload, inputs, expected):
    """A peer's median time in ms, or None where it cannot run on the daemon's device.

    `inputs` and `expected` map names to arrays. A peer named *_cub needs a GPU.
    """
    program = bench.peer(name)
    if not program or (name.endswith("_cub") and not bench.on_gpu):
        return None
    environment = {**os.environ, "BOOST_COMPUTE_DEFAULT_DEVICE": bench.device["name"]}
    with tempfile.TemporaryDirectory(dir=bench.scratch) as folder:
        for input_name, array in inputs.items():
            array.tofile(Path(folder, input_name))
        printed = subprocess.check_output([program, folder, workload], env=environment)
        for answer_name, array in expected.items():
            answer = np.fromfile(Path(folder, f"answer.{answer_name}"), array.dtype)
            assert agrees(answer, array), f"{name} gave wrong {answer_name} for {workload}"
    return float(printed)


def agrees(answer, expected):
    """Integers must be equal; floats may have been added in another order."""
    if expected.dtype.kind != "f":
        return np.array_equal(answer, expected)
    return answer.shape == expected.shape and np.allclose(answer, expected, rtol=1e-9, atol=0)
