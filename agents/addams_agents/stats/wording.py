"""A survey as text."""

from addams_agents.stats.survey import Lengths, Survey


def describe(found: Survey) -> str:
    lines = [
        found.game,
        f"Games: {found.games:,} of {found.policy} in every seat, from seed {found.seed}",
        f"Truncated: {found.truncated:,}",
        *(f"{title}: {_lengths(lengths)}" for title, lengths in found.titled(Lengths).items()),
        *(f"{title}: {number:.1f} a game" for title, number in found.titled(float).items()),
    ]
    for title, results in found.titled(list).items():
        lines += ["", f"{title}: the score with its 95% interval, and the games"]
        lines += ["  {:14}{:28}{}".format(*result.cells()) for result in results]
    for title, shares in found.titled(dict).items():
        lines += ["", title, *(f"  {label:20}{share:6.2%}" for label, share in shares.items())]
    return "\n".join(lines)


def _lengths(lengths: Lengths) -> str:
    return (
        f"median {lengths.median:,} {lengths.unit}, mean {lengths.mean:,.1f}, "
        f"90% from {lengths.low:,} to {lengths.high:,}, longest {lengths.longest:,}"
    )
