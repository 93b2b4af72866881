"""A posted frame's place at its PLC station, from its arrival to its verdict."""

from contextlib import suppress
from typing import Any

from linelens.errors import UnseenPartError
from linelens.line.recipe import Recipe
from linelens.plc.parts import Part
from linelens.plc.station import Station
from linelens.plc.switchboard import Switchboard, as_recorded
from linelens.service.inspection import Posted
from linelens.service.jobs import JudgedFrame


class StationVisit:
    """Does nothing where the service has no PLC ports, or the frame's recipe and source are no station."""

    def __init__(self, switchboard: Switchboard | None, recipe: Recipe, posted: Posted) -> None:
        self._switchboard, self._recipe, self._posted = switchboard, recipe, posted
        self._has_arrived = False
        self._place: tuple[Station, Part] | None = None

    def arrive(self) -> None:
        """Match the frame to its part, once. Raises `UnseenPartError` where it is no announced part's."""
        if self._has_arrived or not (self._switchboard and self._recipe.spec.plc):
            return
        self._has_arrived, given = True, self._posted.given
        source = str(given.get("source") or self._recipe.spec.options.get("source", ""))
        if station := self._switchboard.station_for(self._recipe, source):
            part = station.take_frame(str(given.get("part_id", "")).strip(), self._posted.is_retry)
            self._place = station, part
            if part.part_id:
                given["part_id"] = part.part_id

    def arrive_unread(self) -> None:
        """For a request that failed before its body was read. Its part gets that failure."""
        with suppress(UnseenPartError):
            self.arrive()

    def finish(self, judged: JudgedFrame, marks: dict[str, Any] | None) -> None:
        """`marks` are the journal's ids, or None if it refused."""
        if self._place:
            station, part = self._place
            station.judged(part, as_recorded(judged.shown, marks), bool(judged.refusal or not marks))
