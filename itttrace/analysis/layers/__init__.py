"""From events and counters to layers: what each is, and what it took."""
