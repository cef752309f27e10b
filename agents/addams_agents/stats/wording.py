"""A survey as text."""

from addams_agents.stats.survey import Lengths, Survey, WinRate


def describe(found: Survey) -> str:
    lines = [
        found.game,
        f"Games: {found.games:,} of {found.policy} in every seat, from seed {found.seed}",
        f"Truncated: {found.truncated:,}",
        f"Length: {_lengths(found.length)}",
    ]
    if found.battles_per_game is not None:
        share = found.battles_per_game / found.length.mean
        lines.append(f"Battles: {found.battles_per_game:.1f} a game, or {share:.1%} of duels")
    if found.battle_length is not None:
        lines.append(f"Battle length: {_lengths(found.battle_length)}")
    if found.races_per_game is not None:
        lines.append(f"Races: {found.races_per_game:.1f} a game")
    for heading, rates in win_rate_tables(found).items():
        lines += ["", f"{heading}, with 95% intervals"]
        lines += [f"  {r.name:14}{r.win_rate:7.2%}  ({r.low:.2%} to {r.high:.2%})" for r in rates]
    if found.landings:
        lines += ["", "Share of landings"]
        lines += [f"  {at.square:2} {at.space:17}{at.share:6.2%}" for at in found.landings]
    return "\n".join(lines)


def win_rate_tables(found: Survey) -> dict[str, list[WinRate]]:
    tables = {
        "Wins by seat" if found.movers else "Wins by seat (the last deals)": found.seats,
        "Wins by turn order": found.turn_order,
        "Wins by mover": found.movers,
    }
    return {heading: rates for heading, rates in tables.items() if rates}


def _lengths(lengths: Lengths) -> str:
    return (
        f"median {lengths.median:,} {lengths.unit}, mean {lengths.mean:,.1f}, "
        f"90% from {lengths.low:,} to {lengths.high:,}, longest {lengths.longest:,}"
    )
