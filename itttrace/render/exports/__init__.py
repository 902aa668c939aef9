"""A result in the formats of other tools, written chunk by chunk."""
