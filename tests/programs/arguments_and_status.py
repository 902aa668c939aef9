"""Prints its arguments, name and folder, and ends with the status in its first argument."""

import json
import os
import sys

print(json.dumps([sys.argv[1:], __name__, os.getcwd()]))
sys.exit(int(sys.argv[1]))
