"""Tables to terminal text, plots, HTML and export formats."""
