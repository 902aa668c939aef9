"""Tables and documents as terminal text, Markdown, CSV and JSON."""
