"""Makes this machine look like one with other GPUs: see pretend.c."""

from harness import ROOT

NVIDIA, AMD, ASPEED = "0x10de", "0x1002", "0x1a03"
SHIM = ROOT / "build/pretend.so"


def machine(root, cards=(), files=(), gpu_lacks=None):
    """The environment for these cards and device files, and perhaps a GPU that OpenCL offers."""
    for number, (vendor, driver) in enumerate([*cards, (ASPEED, "ast")]):
        card = root / f"sys/bus/pci/devices/0000:0{number}:00.0"
        card.mkdir(parents=True)
        (card / "class").write_text("0x030200\n")
        (card / "vendor").write_text(vendor + "\n")
        if driver:
            (card / "driver").symlink_to(f"../../drivers/{driver}")
    for name in files:
        (root / "dev" / name).parent.mkdir(parents=True, exist_ok=True)
        (root / "dev" / name).touch()
    gpu = {"POCL_DEVICES": "pthread basic", "PRETEND_DEVICE": gpu_lacks} if gpu_lacks else {}
    return {"LD_PRELOAD": str(SHIM), "PRETEND_ROOT": str(root), **gpu}
