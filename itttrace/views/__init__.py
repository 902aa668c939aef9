"""The figures that a summary, plot, page or export shows, as typed data for `render` to draw."""
