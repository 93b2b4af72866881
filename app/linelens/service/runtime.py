"""Everything that a running service holds."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from typing import Any

from linelens import memory
from linelens.editing.source import RecipeSource
from linelens.editing.workshop import OWN_RECIPES, TAUGHT_MODELS, Workshop
from linelens.errors import ConflictError, EditStoreError, OptionError
from linelens.inspector import Inspector
from linelens.line.delivery import Courier
from linelens.line.frozen import FreezeWatch
from linelens.line.journal import Journal, Sent
from linelens.line.outbox import Outbox, known_targets
from linelens.line.recipe import Recipe
from linelens.line.recipe_book import RecipeBook
from linelens.line.targets import Broker, Target, Webhook
from linelens.plc.servers import PlcServers, PlcSettings
from linelens.plc.switchboard import Switchboard
from linelens.service.admission import Admission
from linelens.service.metrics import Metrics
from linelens.service.settings import Settings
from linelens.service.supervisor import Supervisor
from linelens.service.warm_up import warm_up
from linelens.workers.pool import Workers

_REFRESH_S = 0.25
_UPKEEP_S = 0.5
_RECORDING_STUCK_S = 300
"""It may wait for a lock on the record, which is no reason for a restart."""


class Runtime:
    def __init__(self, settings: Settings, plc: PlcSettings | None = None) -> None:
        """Raises for a wrong model, card, recipe, device or journal, before anything listens."""
        self.settings = settings
        if settings.edit_key and settings.edit_key == settings.api_key:
            raise OptionError("The edit key must differ from the key, since cameras hold that one.")
        targets: list[Target] = [
            kind(url, settings.delivery_ca)
            for kind, url in ((Broker, settings.mqtt), (Webhook, settings.webhook))
            if url
        ]
        if targets and not settings.recipes:
            raise OptionError("--mqtt and --webhook deliver the results of recipes, so they need --recipes.")
        if plc and not settings.recipes:
            raise OptionError("--modbus-port and --opcua-port show the verdicts of recipes, so they need --recipes.")
        self.workers = Workers(settings.device)
        try:
            self._start_workers()
            self._open_line(targets, plc)
        except BaseException:
            self.workers.close()
            raise

    def _start_workers(self) -> None:
        settings = self.settings
        self.inspector = Inspector(settings.models, self.workers.device, settings.max_megapixels)
        self.inspector.models.watch(settings.data / TAUGHT_MODELS)
        self.inspector.models.load_all()
        count, megapixels = settings.workers or self.workers.usual_count, settings.shared_megapixels
        self.workers.start(self.inspector.models, count, warm_up, megapixels or settings.max_megapixels)

    def _open_line(self, targets: list[Target], plc: PlcSettings | None) -> None:
        settings = self.settings
        self.journal = Journal(settings.data, settings.results_mb, settings.frames_mb) if settings.recipes else None
        self._source = None
        if settings.recipes and settings.recipes_from:
            self._source = RecipeSource(settings.recipes_from, settings.recipes)
        self.recipes = RecipeBook(settings.recipes, self.inspector.models)
        self.workshop, self._opening = None, threading.Lock()
        if settings.recipes and self.journal:
            self.workshop = Workshop(settings.recipes, settings.data, self.recipes, self.journal, self.inspector)
        self.cannot_edit = None if settings.edit_key else "There is no edit key. Set LINELENS_EDIT_KEY."
        self.couriers = {each.name: Courier(Outbox(self.journal, each.name), each) for each in targets if self.journal}
        self._scribe = ThreadPoolExecutor(1, thread_name_prefix="linelens-journal")
        self.admission, self.metrics, self.supervisor = (
            Admission(settings, self.workers),
            Metrics(self.workers),
            Supervisor(),
        )
        self.is_stopping: Callable[[], bool] = lambda: False
        self.freeze_watch, self.plc = FreezeWatch(), None
        if plc and self.journal:
            had_frames = bool(self.journal.search({}, 1))
            switchboard = Switchboard(self.recipes, self._takes_parts, self.record, had_frames)
            self.plc = PlcServers(plc, switchboard, settings.data)

    async def start(self) -> None:
        if self.plc:
            await self.plc.start()
            for task in self.plc.tasks:
                self.supervisor.watch_task(task)
        self.supervisor.repeat("giving back memory", memory.KEPT_S, memory.give_back)
        if self._source:
            self.supervisor.repeat("copying the recipes", _REFRESH_S, self._source.follow)
        if self.workshop:
            self._keep_up(self.workshop)
        for courier in self.couriers.values():
            self.supervisor.watch(courier)

    def _keep_up(self, workshop: Workshop) -> None:
        self.supervisor.repeat("following the recipes", _REFRESH_S, self.recipes.refresh)
        self.supervisor.repeat("keeping the journal", _UPKEEP_S, workshop.journal.upkeep)
        self.supervisor.repeat("recording edits on disk", _REFRESH_S, workshop.follow, _RECORDING_STUCK_S)

    def open_workshop(self) -> Workshop:
        """A service without recipes stores nothing until its first edit, which makes their folder and the journal."""
        if self.cannot_edit:
            raise ConflictError(self.cannot_edit)
        with self._opening:
            if self.workshop is None:
                settings, folder = self.settings, self.settings.data / OWN_RECIPES
                try:
                    self.journal = self.journal or Journal(settings.data, settings.results_mb, settings.frames_mb)
                    folder.mkdir(exist_ok=True)
                except OSError as error:
                    raise EditStoreError(f"{folder}: {error.strerror}.") from error
                self.recipes = RecipeBook(folder, self.inspector.models)
                self.workshop = Workshop(folder, settings.data, self.recipes, self.journal, self.inspector)
                self._keep_up(self.workshop)
            return self.workshop

    async def stop(self) -> None:
        self.is_stopping = lambda: True
        if self.plc:
            await self.plc.stop()
        await asyncio.to_thread(self._finish)

    def _finish(self) -> None:
        self.workers.close()
        self.admission.pool.shutdown()
        self._scribe.shutdown()
        for courier in self.couriers.values():
            courier.stop()
        self.supervisor.stop()
        if self.journal:
            self.journal.close()

    @property
    def not_alive(self) -> str | None:
        """What only time or a restart mends."""
        return self.workers.fault or self.supervisor.dead

    @property
    def not_ready(self) -> str | None:
        return self.not_alive or (self.journal.fault if self.journal else None) or self.supervisor.failing

    def _takes_parts(self) -> bool:
        return not (self.is_stopping() or self.not_ready)

    async def record(
        self, recipe: Recipe, reply: dict[str, Any], received: datetime | None = None, sent: Sent | None = None
    ) -> dict[str, Any]:
        """As `Journal.record`, without holding up the event loop."""
        assert self.journal
        entry = (recipe, reply, received or datetime.now(UTC), sent)
        return await asyncio.get_running_loop().run_in_executor(self._scribe, self.journal.record, *entry)

    def outboxes(self) -> dict[str, Outbox]:
        """Of every target that the journal knows, also one that is switched off."""
        if not self.journal:
            return {}
        return {
            name: self.couriers[name].outbox if name in self.couriers else Outbox(self.journal, name)
            for name in known_targets(self.journal)
        }
