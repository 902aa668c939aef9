"""Pure functions from a Trace to a table. A table may carry `attrs["notes"]`: sentences to show beside it."""

# Table name: module and function. Keyword arguments of the function are the table's options.
TABLES = {
    "spans": "spans:spans",
    "stages": "stages:stages",
    "inferences": "inferences:inferences",
    "layers": "layers:layers",
    "hotspots": "spans:hotspots",
    "budget": "budget:budget",
    "models": "models:models",
    "tokens": "tokens:tokens",
    "metadata": "spans:metadata",
    "functions": "functions:functions",
    "stacks": "functions:stacks",
    "ops": "ops:ops",
    "totals": "ops:totals",
    "placement": "placement:placement",
    "scaling": "scaling:scaling",
    "counters": "counters:counters",
    "energy": "energy:energy",
    "memory": "memory:memory",
    "findings": "findings:findings",
    "outliers": "outliers:outliers",
}
