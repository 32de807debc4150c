"""Drives faults.c, which is preloaded into a daemon."""

import ctypes
import mmap

from harness import BINARY

PLENTY = 1 << 50


class Script(ctypes.Structure):
    _fields_ = [
        (name, ctypes.c_long)
        for name in (
            "disk_countdown",
            "free_bytes",
            "allocation_countdown",
            "random_crashes",
            "random_hangs",
            "reads_differ",
            "no_platforms",
            "disk_kills",
            "builds",
            "builds_wait",
            "columns_wait",
        )
    ]


def prepare_faults(folder):
    """The script, and the environment in which it rules over the data in `folder / "faulty"`."""
    data, script_path, trace = folder / "faulty", folder / "script", folder / "trace"
    script_path.write_bytes(bytes(Script(free_bytes=PLENTY)))
    with open(script_path, "r+b") as file:
        script = Script.from_buffer(mmap.mmap(file.fileno(), 0))
    env = {
        "LD_PRELOAD": str(BINARY.parent / "faults.so"),
        "ASAN_OPTIONS": "verify_asan_link_order=0:protect_shadow_gap=0",
        "FAULTS_DATA": str(data),
        "FAULTS_SCRIPT": str(script_path),
        "FAULTS_TRACE": str(trace),
    }
    return script, env


def start_faulty(start, folder, *flags, **options):
    """A daemon with two more attributes: `script` to cue faults, and `trace`, a path."""
    script, env = prepare_faults(folder)
    daemon = start(*flags, data=folder / "faulty", env=env, **options)
    daemon.script, daemon.trace = script, folder / "trace"
    return daemon


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
