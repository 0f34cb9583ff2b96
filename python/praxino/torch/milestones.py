"""Tells `praxino record` how far things got, so that it can explain an empty recording."""

import os


def reach(milestone: str) -> bool:
    """Returns whether this is the first of the command's processes to get there."""
    try:
        open(os.path.join(os.environ["PRAXINO_MILESTONES"], milestone), "x").close()
    except (KeyError, OSError) as error:
        return not isinstance(error, FileExistsError)
    return True
