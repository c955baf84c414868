import json
import subprocess
import sys

PROGRAM = """
import logging, threading
from bot.basics.logs import log_as_json

log_as_json()
library = logging.getLogger("library")
for _ in range(100):
    library.warning("Retrying %s", "hunter2")
library.error("Invalid header: hunter2")
library.info("chatter")
thread = threading.Thread(target=int, args=["hunter2"])
thread.start()
thread.join()
try:
    {}["hunter2"]
except KeyError as error:
    raise RuntimeError("hunter2") from error
"""


def test_libraries_and_uncaught_exceptions_are_logged_as_json_without_their_values():
    output = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True).stderr

    lines = [json.loads(line) for line in output.splitlines()]
    assert [line["message"] for line in lines] == ["Retrying %s", "Invalid header", "a thread crashed", "crashed"]
    assert (lines[-1]["error"]["type"], lines[-1]["error"]["cause"]["type"]) == ("RuntimeError", "KeyError")
    assert "hunter2" not in output
