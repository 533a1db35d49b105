"""Commands whose output goes to another program."""

import os
import subprocess
import sys


def test_a_reader_that_closes_the_pipe_gets_no_error_message():
    read, write = os.pipe()
    os.close(read)
    command = [sys.executable, "-m", "gengap", "families"]
    ended = subprocess.run(command, stdout=write, stderr=subprocess.PIPE, check=False)
    os.close(write)
    assert ended.stderr == b""
