"""Family Reunion's declaration."""

import dataclasses
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal, Self

import numpy as np
import pydantic

from addams_env import catalog
from addams_env.engine.events import EVENT, WIN
from addams_env.engine.layout import Field
from addams_env.errors import AddamsError
from addams_env.game import Game, Properties, Statistic, Topic
from addams_env.games.reunion import (
    actions,
    boards,
    events,
    invariants,
    observation,
    position,
    redealing,
    rulebook,
    rules,
    sampling,
    screen,
    state,
    unstated,
    view,
)
from addams_env.games.reunion.edition import Edition, load_edition
from addams_env.games.reunion.lists import EditionOption, Editions
from addams_env.games.reunion.state import GUEST_NAMES, INSTRUCTION_NAMES, MOVER_NAMES
from addams_env.options import Options
from addams_env.support.checks import whole_number

_OUT_OF_REACH = state.MAX_SPIN + 1
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth")


class ReunionOptions(Options):
    players: int = pydantic.Field(
        4, ge=state.MIN_PLAYERS, le=state.MAX_PLAYERS, description="The number of players."
    )
    observation: Literal["standard", "general"] = pydantic.Field(
        "standard",
        repr=False,
        description="`general` describes the board too, and has the same size on every board.",
    )
    edition: EditionOption = pydantic.Field(
        default_factory=load_edition,
        validate_default=False,
        description="The TOML file of a board. With several, each game draws one of them.",
    )

    @pydantic.model_validator(mode="after")
    def _check_editions(self) -> Self:
        is_list = isinstance(self.edition, Editions)
        for index, edition in enumerate(self.edition if is_list else [self.edition]):
            entry = f"edition[{index}], {edition.name}" if is_list else f"edition {edition.name}"
            if len(edition.invitations) < self.players:
                raise AddamsError(
                    f"{entry}: invitations: {self.players} players need "
                    f"{self.players} Invitations, and it has {len(edition.invitations)}. "
                    "Add more, or set `players` lower"
                )
            if index and self.observation != "general":
                raise AddamsError(
                    f"{entry}: the standard observation fits only one edition. "
                    'For several, pass observation="general"'
                )
        return self


class FamilyReunion(Game):
    name = "family_reunion"
    options_type = ReunionOptions
    properties = Properties(hides_information=True, has_secrets=True)
    state_type = state.STATE
    setting_fields = state.SETTINGS
    event_names = events.EVENT_NAMES
    counted_events = ("mover", "spin", "land", "race")
    deal_sentence = "The cards are dealt."
    cycle_name = "spins"
    drawing_module = "addams_env.games.reunion.drawing"
    position_type = position.ReunionPosition

    deal, act = staticmethod(rules.deal), staticmethod(rules.act)
    deal_rest = staticmethod(unstated.deal_rest)
    find_board = staticmethod(boards.find_board)
    legal_actions = staticmethod(actions.legal_actions)
    write_observation = staticmethod(observation.write_observation)
    write_secrets = staticmethod(observation.write_secrets)
    imagine, is_sound = staticmethod(sampling.imagine), staticmethod(invariants.is_sound)

    @property
    def edition(self) -> Edition:
        self.require_one_board("reading the edition, or putting it into words,")
        return self.options["edition"]

    @property
    def editions(self) -> Sequence[Edition]:
        return self.boards or (self.edition,)

    @property
    def boards(self) -> Sequence[Edition]:
        return self.options["edition"] if isinstance(self.options["edition"], Editions) else ()

    def on_board(self, index: int) -> Game:
        index = whole_number("board", index, 0, len(self.editions) - 1)
        return _on_board(self, index) if self.boards else self

    @property
    def is_general(self) -> bool:
        return self.options["observation"] == "general"

    @property
    def observed_options(self) -> tuple[str, ...]:
        return ("players", "edition") if self.is_general else ()

    @property
    def is_standard(self) -> bool:
        """Trying out editions never compiles."""
        return not self.is_general and self.edition == load_edition()

    @property
    def setup_decisions(self) -> int:
        return self.players  # so that a mover's record owes nothing to who picks it

    def choices(self) -> list[str]:
        return list(self.targets())

    def targets(self) -> dict[str, dict[str, int]]:
        return actions.targets(None if self.is_general else self.edition.board)

    def settings(self) -> dict[str, Any]:
        shared = {"is_general": self.is_general}
        return shared | ({} if self.boards else _settings(self.edition))

    def board_settings(self) -> Iterator[dict[str, Any]]:
        shown = [observation.edition_values(self.players, edition) for edition in self.editions]
        for number, in_order in enumerate(sorted(range(len(shown)), key=shown.__getitem__)):
            own = _settings(self.boards[number]) if self.boards else {}
            values = np.frombuffer(shown[number], np.int8)
            yield own | {"board_in_order": in_order, "edition": values}

    def observation_fields(self) -> list[Field]:
        added = observation.general_fields()
        if not self.is_general:  # kernels still name them
            added = [dataclasses.replace(field, shape=(0,), axes=()) for field in added]
        return [*observation.observation_fields(self._room), *added]

    def secret_fields(self) -> list[Field]:
        return observation.secret_fields(self._room)

    @property
    def _room(self) -> observation.Room:
        room = observation.Room
        return room() if self.is_general else room.just_for(self.players, self.edition)

    def view(self, state: np.void, viewer: int | None) -> view.View:
        edition = self.boards[state["board_number"]] if self.boards else self.edition
        return view.view(state, self.players, edition, viewer)

    def menu(self, view: Any, actions: Sequence[str]) -> dict[int, str]:
        return view.menu(actions)

    def screen(self, view: Any) -> str:
        return screen.screen(view)

    def rulebook(self) -> str:
        return rulebook.rulebook(self.players, self.edition)

    def describe_own_event(self, kind: int, who: str, value: int | None, detail: int) -> str:
        return events.describe(self.edition, kind, who, value, detail)

    def topics(self) -> list[Topic]:
        return events.topics(self.edition)

    def redeal(
        self, view: Any, log: np.ndarray, rng: np.random.Generator
    ) -> dict[int, Sequence[int]]:
        return {
            events.GUEST_PILE: redealing.guest_pile(view, log, rng),
            events.THING_PILE: redealing.thing_pile(view, log, rng),
        }

    def restore_knowledge(
        self,
        worlds: np.ndarray,
        state: np.void,
        witnessed: Callable[[], np.ndarray],
        rng: np.random.Generator,
    ) -> None:
        is_as_printed = self.act is rules.act and not hasattr(self, "obey")
        log = witnessed() if is_as_printed else np.zeros(0, EVENT)  # a variant's may mean more
        seen = FamilyReunion.view(self, state, int(state["player"]))
        redealing.restore_piles(worlds, state, seen, log, rng)

    def statistics(self, log: np.ndarray, games: int) -> dict[str, Statistic]:
        kinds = WIN, events.MOVER, events.SPIN, events.LAND, events.RACE
        wins, picks, spins, landings, races = (log[log["kind"] == kind] for kind in kinds)
        movers = picks["value"].reshape(games, self.players)
        starters = spins["seat"][np.searchsorted(spins["game"], wins["game"])]
        places = np.tile(range(self.players), games)
        won_from = (wins["seat"] - starters) % self.players
        names = [events.title(mover) for mover in MOVER_NAMES]
        found = {
            "races_per_game": Statistic("per_game", "Races", races["seat"]),
            "turn_order": Statistic("win_rates", "Wins by turn order", places, _ORDINALS, won_from),
            "movers": Statistic(
                "win_rates", "Wins by mover", movers, names, movers[wins["game"], wins["seat"]]
            ),
        }
        if not self.boards:  # a square means nothing from board to board
            squares = [f"{n} {events.title(space)}" for n, space in enumerate(self.edition.board)]
            found["landings"] = Statistic("shares", "Share of landings", landings["value"], squares)
        return found


@functools.lru_cache(maxsize=64)
def _on_board(game: FamilyReunion, index: int) -> Game:
    return catalog.game(game, edition=game.boards[index])


def _settings(edition: Edition) -> dict[str, Any]:
    """An edition in the form that the kernels read."""
    board, things = edition.board, edition.thing_kinds
    exits = sum(1 << square for square, space in enumerate(board) if space != "trap_door")
    return {
        "spaces": len(board),
        "start": board.index("start"),
        "cellar": board.index("cellar") if "cellar" in board else 0,
        "race_length": edition.race_length,
        "spinner_size": len(edition.spinner),
        "invitation_count": len(edition.invitations),
        "guest_count": sum(edition.guest_cards.values()),
        "thing_count": sum(card.copies for card in things),
        "thing_kinds": len(things),
        "trap_door_exits": np.uint64(exits).view(np.int64),
        "board": [INSTRUCTION_NAMES.index(space) for space in board],
        "to_pick_up": [_steps_to_pick_up(board, square) for square in range(len(board))],
        "spinner": edition.spinner,
        "invitations": [
            sum(1 << GUEST_NAMES.index(guest) for guest in invited)
            for invited in edition.invitations
        ],
        "guest_copies": edition.guest_copies,
        "thing_copies": [card.copies for card in things],
        "thing_effect": [INSTRUCTION_NAMES.index(card.effect) for card in things],
        "thing_amount": [
            INSTRUCTION_NAMES.index(card.space) if card.space else card.count or card.spaces or 0
            for card in things
        ],
    }


def _steps_to_pick_up(board: tuple[str, ...], square: int) -> int:
    lap = board[square + 1 :] + board[: square + 1]
    return lap.index("pick_up_guest") + 1 if "pick_up_guest" in lap else _OUT_OF_REACH
