"""A result in the formats of other tools. Each is written chunk by chunk, since a trace may be larger than memory."""
