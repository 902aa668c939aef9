"""What each export holds. Spans stay in chunks, since a trace may be larger than memory."""
