"""The stations of the loaded recipes: it gives them their frames and verdicts, and follows edits."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from linelens.errors import JournalError, RecipeError, UnseenPartError
from linelens.line.recipe import Recipe
from linelens.line.recipe_book import RecipeBook
from linelens.line.result import RecipeResult
from linelens.plc.parts import Part
from linelens.plc.signals import OTHER_REASON, REASON_CODES, PartResult, Signals, Verdict
from linelens.plc.station import Place, Station

log = logging.getLogger(__name__)

NO_STATION = "No recipe has a station. Add to one: [plc] and, on the next line, stations = [{ number = 1 }]"

_TICK_S = 0.02

Record = Callable[[Recipe, dict[str, Any]], Awaitable[dict[str, Any]]]
"""Writes a reply to the journal, and returns the ids that it got."""


def places(recipes: Iterable[Recipe]) -> tuple[dict[int, Place], list[str]]:
    """The stations by number, and the faults. A number that two recipes claim is neither's."""
    claims: dict[int, list[Place]] = {}
    for recipe in recipes:
        if spec := recipe.spec.plc:
            checks, deadline_s = tuple(check.name for check in recipe.checks), (recipe.spec.deadline_ms or 0) / 1000
            for each in spec.stations:
                place = Place(each.number, recipe.name, each.source, spec, checks, deadline_s)
                claims.setdefault(each.number, []).append(place)
    faults = [
        f"The recipes {' and '.join(each.recipe for each in rivals)} claim station {number}. Give each its own number."
        for number, rivals in claims.items()
        if len(rivals) > 1
    ]
    return {number: rivals[0] for number, rivals in sorted(claims.items()) if len(rivals) == 1}, faults


def sound_places(recipes: Iterable[Recipe]) -> dict[int, Place]:
    found, faults = places(recipes)
    if faults:
        raise RecipeError("\n".join(faults))
    return found


def as_part_result(result: RecipeResult) -> PartResult:
    """To be shown only through `as_recorded`."""
    judgement, recipe = result.judgement, result.judgement.recipe
    code = judgement.reasons[0]["code"] if judgement.reasons else None
    return PartResult(
        Verdict[judgement.verdict.upper()],
        REASON_CODES.get(code, OTHER_REASON) if code else 0,
        tuple(Verdict[check.verdict.upper()] for check in judgement.checks),
        tuple(reading.value(judgement.checks[reading.check].analysis) for reading in recipe.readings),
        recipe_hash=recipe.hash,
    )


def as_recorded(shown: PartResult, marks: dict[str, Any] | None) -> PartResult:
    """`marks` are the journal's ids. Without them there is no pass."""
    shown = replace(shown, time=datetime.now(UTC))
    return replace(shown, journal_id=marks["id"], uid=marks["uid"]) if marks else shown.without_pass("not_recorded")


class Switchboard:
    """It lives on the service's event loop, so no read can fall between two changes."""

    def __init__(self, book: RecipeBook, is_ready: Callable[[], bool], record: Record, had_frames: bool) -> None:
        self._book, self.is_ready, self._record = book, is_ready, record
        self._recipes = book.loaded()
        self.stations = {
            n: Station(place, self, had_frames) for n, place in sound_places(self._recipes.values()).items()
        }
        if not self.stations:
            log.warning(NO_STATION)
        self.faults: list[str] = []
        self.listeners: list[Callable[[Station, PartResult], None]] = []
        """Each is told of every result."""
        self._recording: set[asyncio.Task[None]] = set()

    def signals(self, number: int) -> Signals:
        return self.stations[number].signals() if number in self.stations else Signals()

    def station_for(self, recipe: Recipe, source: str) -> Station | None:
        self._follow_edits()
        # The recipe may have been edited while its frame was on the way, and then describes another map.
        for number, place in places([recipe])[0].items():
            if place.source == source and (station := self.stations.get(number)) and station.place == place:
                return station
        return None

    def _follow_edits(self) -> None:
        if (recipes := self._book.loaded()) == self._recipes:
            return
        found, faults = places(recipes.values())
        for fault in set(faults) - set(self.faults):
            log.error("%s", fault)
        kept = {number: each for number, each in self.stations.items() if each.place == found.get(number)}
        self.stations = {number: kept.get(number) or Station(place, self, True) for number, place in found.items()}
        self._recipes, self.faults = recipes, faults

    async def run(self) -> None:
        while True:
            self._follow_edits()
            for station in self.stations.values():
                station.advance()
            await asyncio.sleep(_TICK_S)

    def released(self, station: Station, result: PartResult) -> None:
        if self.stations.get(station.place.number) is station:
            for listener in self.listeners:
                listener(station, result)

    def record(self, station: Station, part: Part, error: UnseenPartError) -> None:
        async def recording(recipe: Recipe) -> None:
            ids = {"source": station.place.source, "part_id": part.part_id}
            result = RecipeResult.of_failure(recipe, {name: each for name, each in ids.items() if each}, error)
            try:
                marks = await self._record(recipe, result.reply)
            except JournalError:
                marks = None
            station.recorded(part, as_recorded(as_part_result(result), marks))

        if recipe := self._recipes.get(station.place.recipe):
            task = asyncio.create_task(recording(recipe))
            self._recording.add(task)
            task.add_done_callback(self._recording.discard)
