import subprocess
import sys

from support import HUNG_SECONDS

LAUNCHER = """
import os, signal, sys, threading, time
from itttrace.launch.child import Child

def take_a_signal():
    time.sleep(0.3)  # by when the main thread is usually waiting, which is the case at issue
    signal.pthread_kill(threading.get_ident(), signal.SIGTERM)

child = Child(["sleep", sys.argv[1]], dict(os.environ))
threading.Thread(target=take_a_signal).start()
print(child.wait())
"""


def test_a_signal_that_another_thread_takes_is_relayed():
    command = [sys.executable, "-c", LAUNCHER, str(HUNG_SECONDS)]
    assert subprocess.check_output(command, text=True) == "-15\n"
