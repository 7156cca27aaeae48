"""Which events a recording's frame rate is too low to show. Those are left empty, rather than counted as too few."""

from mien.series.recordings import Person, Recording

# Frames a second. At 8, `benchmarks/limits.py` loses a sixth of the blinks and a third of the speech and the nods
# that the full rate shows.
LOWEST_RATES = {"blink": 10, "wink": 10, "speech": 10, "nod": 10, "shake": 10, "closure": 4}
# `--fps` keeps whole frames, so 10 a second out of 25 come at steps of 0.08 and 0.12 s.
_SLACK = 0.05


def can_show(person: Person, kind: str) -> bool:
    """Return whether the frames come often enough for events of this kind."""
    return person.frames_a_second >= LOWEST_RATES.get(kind, 0) * (1 - _SLACK)


def too_slow_warning(recording: Recording) -> str | None:
    """Return a line that says which events are empty for this recording and why, or None if none are."""
    for person in recording.people:
        if kinds := [kind for kind in LOWEST_RATES if not can_show(person, kind)]:
            needed, names = max(LOWEST_RATES[kind] for kind in kinds), ", ".join(kinds)
            return (
                f"{recording.source}: has {person.frames_a_second:.2g} frames a second, which is too few to tell these "
                f"events, so they are left empty: {names}. They need up to {needed}"
            )
    return None
