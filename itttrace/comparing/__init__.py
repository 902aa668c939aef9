"""Two runs side by side. `differences.py` puts the parts together; docs/compare.md explains them.

In every table, `model` is the label in BASE.
"""

# The command line lists these before it has to import pandas.
TABLE_NAMES = ("latency", "stages", "layers", "types", "matching", "energy", "setup")
