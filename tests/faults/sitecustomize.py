"""Faults for real pixsift processes. Python imports this when its folder is on PYTHONPATH."""

import os
import signal
import sys
import time
from pathlib import Path


def hold_at_the_gate(event, arguments):
    """Opening gate.jpg waits, as on a slow disk, for as long as the gate's file exists."""
    if event == "open" and str(arguments[0]).endswith("gate.jpg"):
        gate = Path(os.environ["FAULT_GATE"])
        if gate.exists():
            gate.with_name(f"held-{os.getpid()}").touch()
        while gate.exists():
            time.sleep(0.02)


def hide_the_folder(event, arguments):
    """As on a machine where the disk is not mounted."""
    if event in ("open", "os.scandir") and str(arguments[0]).startswith(os.environ["FAULT_HIDDEN"]):
        raise FileNotFoundError(2, "No such file or directory")


def break_the_decoder():
    """A file's last bytes say what the decoder does with it."""
    import ctypes

    from pixsift.decoding import images

    read_image = images.read_image

    def read_badly(data, *arguments):
        if data.endswith(b"CRASH"):
            ctypes.string_at(0)
        if data.endswith(b"EXIT"):
            os._exit(3)
        if data.endswith(b"SLEEP"):
            time.sleep(600)
        while data.endswith(b"SPIN"):
            pass
        tickets = list(Path(os.environ["FAULT_DECODER"]).glob("kill-*"))
        if data.endswith(b"UNLUCKY") and tickets:
            tickets[0].unlink()
            os.kill(os.getpid(), 9)
        return read_image(data, *arguments)

    images.read_image = read_badly


# A shell starts background jobs with Ctrl+C ignored, and the tests may be one.
signal.signal(signal.SIGINT, signal.default_int_handler)
if "FAULT_GATE" in os.environ:
    sys.addaudithook(hold_at_the_gate)
if "FAULT_HIDDEN" in os.environ:
    sys.addaudithook(hide_the_folder)
if "FAULT_DECODER" in os.environ:
    break_the_decoder()
if "FAULT_CLOCK" in os.environ:
    time.time = lambda now=time.time: now() + float(os.environ["FAULT_CLOCK"])
if "FAULT_SLOW" in os.environ:
    # As if every step took long enough to be logged.
    from pixsift.cli import terminal

    terminal.LOG_SECONDS = 0
if "FAULT_SPAWN" in os.environ:
    # The default on macOS.
    import billiard

    billiard.set_start_method("spawn", force=True)
for name in os.environ.get("FAULT_UNINSTALLED", "").split():
    sys.modules[name] = None
