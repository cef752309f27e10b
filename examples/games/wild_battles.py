"""A rule variant: `card_game_hand`, except that a lone Wild also wins a battle.

addams --load examples/games/wild_battles.py evaluate wild_battles heuristic
"""

import addams_env
from addams_env.engine.compile import inlined
from addams_env.engine.contract import Play
from addams_env.games.cards import rules
from addams_env.games.cards.game import CardGameHand
from addams_env.games.cards.state import WILD

wins_as_printed = inlined(rules.wins)


@addams_env.register_game
class WildBattles(CardGameHand):
    name = "wild_battles"

    def rulebook(self) -> str:
        return (
            f"{super().rulebook()}\n- One change: a Wild does win a battle, unless the other card "
            "is a Wild too, or of the kind that started the battle."
        )

    @staticmethod
    def wins(play: Play, card: int, other: int, battle: int) -> bool:
        is_lone_wild = card == WILD and other != WILD and other != battle
        return is_lone_wild or wins_as_printed(play, card, other, battle)
