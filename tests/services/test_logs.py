import json
import subprocess
import sys

PROGRAM = """
import logging
from pathlib import Path
from pixsift.services.logs import configure_logging
from pixsift.settings import Settings

configure_logging(Settings(Path(), token="secret1"), "info")
logging.getLogger("kombu").info("chatter")
logging.getLogger("pixsift.x").info("GET /?token=secret2&a=b\\nforged", extra={"job": 7})
try:
    raise ValueError("secret1, Bearer secret3, redis://:secret4@host/0, password=secret5")
except ValueError:
    logging.getLogger("uvicorn.error").exception("It failed")
"""


def test_each_entry_is_one_line_of_json_without_secrets():
    log = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True).stderr
    first, second = map(json.loads, log.splitlines())
    assert (first["level"], first["job"]) == ("info", 7)
    assert first["message"] == "GET /?token=***&a=b\nforged"
    assert "redis://***@host/0" in second["traceback"]
    assert "secret" not in log
