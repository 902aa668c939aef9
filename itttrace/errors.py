"""The errors that a user can act on. The command line prints them as one line and exits with 2."""


class Error(Exception):
    """Bad usage or input. The message names the cause and the remedy."""


class Unavailable(Error):
    """The input is sound, but does not hold what was asked for."""
