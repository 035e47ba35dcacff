"""The error that every part of the package raises for a user's mistake."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Input that cannot be used. The message names the cause and is fit to show as it is."""


def suggestion(name: str, valid: Iterable[str]) -> str:
    """A sentence, led by a space, that offers the valid name nearest to `name`; or nothing."""
    by_lower_case = {option.lower(): option for option in valid}
    nearest = get_close_matches(name.lower(), by_lower_case, n=1, cutoff=0.5)
    return f" Did you mean '{by_lower_case[nearest[0]]}'?" if nearest else ""
