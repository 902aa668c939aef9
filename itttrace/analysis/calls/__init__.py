"""From events to calls: which model ran, when, and because of which call."""
