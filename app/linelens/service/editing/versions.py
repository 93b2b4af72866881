"""The endpoints that save recipes, go back, and show the record of changes."""

import asyncio
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request
from pydantic import Field

from linelens.editing.drafts import Draft
from linelens.errors import UnknownRecipeError
from linelens.service.editing.common import TAGS, Asker, Id, RecipeName, read_json, takes
from linelens.service.keys import may_edit
from linelens.service.records import LARGEST_ID
from linelens.service.runtime import Runtime
from linelens.tasks.task import Options


class Release(Options):
    base: str | None = None
    """The hash of the recipe that the edit began from; null for a new one."""
    note: str | None = Field(None, max_length=1000)


class Saving(Draft, Release):
    pass


def versions_router(runtime: Runtime) -> APIRouter:
    router = APIRouter(tags=TAGS)

    @router.get("/editing", summary="Whether this request's edit key is right, and what stands in the way of editing.")
    def state(request: Request) -> dict[str, Any]:
        return {
            "unlocked": may_edit(request, runtime.settings),
            "fault": runtime.cannot_edit,
            "cannot_save": runtime.cannot_edit or (runtime.workshop and runtime.workshop.versions.cannot_save),
        }

    @router.get("/recipes/{name}", summary="The running recipe, as text and as a table.")
    def recipe(name: RecipeName) -> dict[str, Any]:
        if runtime.workshop is None:
            raise UnknownRecipeError("There are no recipes yet.")
        return runtime.workshop.versions.describe(name)

    @router.put("/recipes/{name}", summary="Save a draft, which then runs.", openapi_extra=takes(Saving))
    async def save(request: Request, name: RecipeName, author: Asker) -> dict[str, Any]:
        def work() -> dict[str, Any]:
            versions = runtime.open_workshop().versions
            return versions.save(name, body.as_text(versions.running(name)), body.base, author, body.note)

        body = await read_json(runtime, request, Saving)
        return await asyncio.to_thread(work)

    @router.delete("/recipes/{name}", summary="Delete a recipe. Its versions and examples stay.")
    def delete(name: RecipeName, base: str, author: Asker) -> dict[str, str]:
        runtime.open_workshop().versions.delete(name, base, author)
        return {"deleted": name}

    @router.get("/recipes/{name}/versions", summary="Every text that has run under this name, the latest first.")
    def versions(name: RecipeName) -> dict[str, list[dict[str, Any]]]:
        return {"versions": runtime.workshop.versions.listing(name) if runtime.workshop else []}

    @router.post("/recipes/{name}/versions/{number}/restore", summary="Go back.", openapi_extra=takes(Release))
    async def restore(request: Request, name: RecipeName, number: Id, author: Asker) -> dict[str, Any]:
        body = await read_json(runtime, request, Release)
        workshop = await asyncio.to_thread(runtime.open_workshop)
        return await asyncio.to_thread(workshop.versions.restore, name, number, body.base, author, body.note)

    @router.get("/changes", summary="The record of changes, the latest first.")
    def changes(
        recipe: str | None = None,
        before: Annotated[int, Query(ge=0, le=LARGEST_ID)] = LARGEST_ID,
        limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    ) -> dict[str, list[dict[str, Any]]]:
        if runtime.workshop is None:
            return {"changes": []}
        runtime.workshop.follow()
        return {"changes": runtime.workshop.store.changes(recipe, before, limit)}

    return router
