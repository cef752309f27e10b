"""The games as TextArena environments. Importing this registers `addams/GAME-vN` there.

Needs the `textarena` extra.
"""

from typing import TYPE_CHECKING, Any

from addams_env import catalog
from addams_env.errors import AddamsError
from addams_env.game import Game, agent_name
from addams_env.runtime.table import Table
from addams_env.support.checks import whole_number
from addams_env.support.extras import import_extra
from addams_env.text.prompts import HISTORY_LINES, Prompter, prompt_style

if TYPE_CHECKING:
    import textarena as ta
else:
    ta = import_extra("textarena", "textarena")

_Kind = ta.ObservationType
_MOST_RETRIES = 10**6
_INVALID = "That reply doesn't end with one legal move in the form asked for. Try again."


class AddamsTextEnv(ta.Env):
    """Every message goes to one seat, and holds only what that seat knows.

    As usual in TextArena, a seat may answer again `error_allowance` times, and then forfeits.
    """

    def __init__(
        self,
        game: str | Game,
        *,
        history: int | None = HISTORY_LINES,
        rules: str | None = None,
        short: bool = False,
        error_allowance: int = 1,
        **options: Any,
    ) -> None:
        self.game = catalog.game(game, **options)
        self.error_allowance = whole_number("error_allowance", error_allowance, 0, _MOST_RETRIES)
        self._has_own_size = "players" in options
        self._style = prompt_style(self.game, history, rules, short)
        self.table = Table(self.game, events=True)

    def reset(self, num_players: int, seed: int | None = None) -> None:
        """A seed deals the same game as in any other interface."""
        if num_players != self.game.players:
            if self._has_own_size:
                raise AddamsError(
                    f"num_players is {num_players}, but players is {self.game.players}"
                )
            self.game = catalog.game(self.game, players=num_players)
            self.table = Table(self.game, events=True)
        self.table.reset(seed)
        seats = range(self.game.players)
        self._prompters = [Prompter(self._style, self.table.game_on_board, seat) for seat in seats]
        # Given a seed, TextArena would reseed the whole process's `random`.
        self.state = ta.FFAMultiPlayerState(len(seats), error_allowance=self.error_allowance)
        self.state.reset(
            game_state={},
            player_prompt_function=lambda player_id, **_: self._prompters[player_id].introduction,
            role_mapping={seat: agent_name(seat) for seat in seats},
        )
        for info in self.state.game_info.values():
            info["invalid_answers"] = 0
        self._go_on()

    def step(self, action: str | None) -> tuple[bool, dict[str, Any]]:
        if not self.table.is_playing or self.state.done:
            raise AddamsError("no game is in progress: call reset()")
        seat = self.table.player
        number = self._prompters[seat].menu.read(action)
        self.state.add_observation(action or "", _Kind.PLAYER_ACTION, from_id=seat, to_id=seat)
        if number is None:
            self._refuse(seat)
            return self.state.step(rotate_player=False)
        self.table.step(self._prompters[seat].choose(number))
        if not self.table.is_playing:
            self._end()
        outcome = self.state.step(rotate_player=False)
        self._go_on()
        return outcome

    def get_observation(self) -> tuple[int, Any]:
        if not hasattr(self, "state"):
            raise AddamsError("no game has been dealt: call reset()")
        return super().get_observation()

    def prompt(self) -> str:
        """For the seat to act: what `addams_agents.text_policy` would show its model."""
        seat = self.state.current_player_id
        notice = f"{_INVALID}\n\n" * (self.state.error_count > 0)
        prompter, ending = self._prompters[seat], self.state.game_info[seat].get("reason")
        return prompter.prompt(ending or notice + prompter.question)

    def get_board_str(self) -> str:
        """For TextArena's render wrapper: the view of the seat to act."""
        return self.game.screen(self.table.view(self.state.current_player_id))

    def _go_on(self) -> None:
        """Tell each seat what it has just witnessed, and ask the next for its choice."""
        table, events = self.table, self.table.events
        for seat, prompter in enumerate(self._prompters):
            news = [table.game_on_board.describe_event(event, seat) for event in events]
            prompter.note(news)
            if news:
                self.state.add_observation("\n".join(news), _Kind.GAME_MESSAGE, to_id=seat)
        if table.is_playing:
            seat = self.state.current_player_id = table.player
            prompter = self._prompters[seat]
            prompter.ask(table.view(seat), table.observe(seat)[1])
            self.state.add_observation(prompter.question, _Kind.GAME_BOARD, to_id=seat)

    def _refuse(self, seat: int) -> None:
        self.state.game_info[seat]["invalid_answers"] += 1
        if self.state.set_invalid_move(_INVALID):
            state, seats = self.table.as_batch().raw_states()[0], range(self.game.players)
            winners = [s for s in seats if s != seat and not self.game.is_out(state, s)]
            rewards = {s: (s in winners) / len(winners) for s in seats} | {seat: -1.0}
            self.state.set_game_outcome(rewards, f"{agent_name(seat)} forfeits.")

    def _end(self) -> None:
        winner = self.table.winner
        reason = "Nobody won in time." if winner is None else f"{agent_name(winner)} wins."
        self.state.set_game_outcome(dict(enumerate(self.table.rewards())), reason)


class Prompted(ta.ObservationWrapper):
    """One whole prompt a turn. TextArena's own wrappers keep every message, even past a reset."""

    def observation(self, player_id: int, observation: Any) -> str:
        return self.env.prompt()


def register_games() -> None:
    """Call it again for games that were registered after this module was imported."""
    for name in catalog.REGISTERED | catalog.PRESETS:
        kind = catalog.game_class(catalog.spelled_out(name).game)
        env_id = f"addams/{name}-v{kind.version}"
        if env_id not in ta.envs.registration.ENV_REGISTRY:
            entry = f"{__name__}:AddamsTextEnv"
            ta.register(env_id, entry, [Prompted], game=name)
            ta.register(f"{env_id}-raw", entry, game=name)


register_games()
