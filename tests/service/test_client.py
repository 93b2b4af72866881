"""What the client fetches besides replies, and the schema that describes it."""

import asyncio
import time

import httpx
import jsonschema_rs
import pytest
from PIL import Image

from linelens.client import AsyncClient, Client, ServiceError
from linelens.errors import NotAnImageError
from linelens.frames.decode import decode
from linelens.frames.encode import encode
from support import discs

TWO = discs([(50, 50), (120, 90)], shape=(260, 300))


@pytest.fixture
def client(server):
    with Client(str(server.base_url)) as opened:
        yield opened


def test_pillow_images_shapes_and_pairs_go_as_they_are(client):
    shapes = {"roi": [(0, 0), (300, 0), (0, 260)], "exclude": [(30, 30, 70, 70), [(0, 0), (9, 0), (0, 9)]]}
    reply = client.find("regions", Image.fromarray(TWO).convert("RGBA"), mm_per_px=(1, 5), **shapes)
    assert [each["center_mm"] for each in reply["components"]] == [pytest.approx([120.5, 452.5], abs=0.5)]
    with pytest.raises(NotAnImageError, match="imread"):
        client.find("regions", None)


def test_an_address_without_its_scheme_is_not_tried_again(monkeypatch):
    monkeypatch.setattr(time, "sleep", lambda _: pytest.fail("It waited."))
    with Client("localhost") as client, pytest.raises(httpx.UnsupportedProtocol, match="http://"):
        client.find("regions", TWO)


def test_overlays_and_tables(client):
    assert decode(client.find_as("overlay", "regions", TWO).content).pixels.shape == (260, 300, 3)
    table = client.inspect_as("csv", "discs", TWO)
    assert (table.verdict, len(table.content.splitlines())) == ("pass", 3)
    assert client.inspect_as("coco", "discs", TWO[:70]).verdict == "fail"
    with pytest.raises(ServiceError, match="not JPEG"):
        client.inspect_as("overlay", "discs", b"junk")
    with pytest.raises(ServiceError, match="holds for"):
        client.inspect_as("overlay", "wheat", TWO)


def test_the_journal(client, server):
    number = client.inspect("discs", encode(TWO), part_id="fetched")["id"]

    async def fetch():
        async with AsyncClient(str(server.base_url)) as other:
            return await other.results(part_id="fetched"), await other.frame(number), await other.result(number)

    entries, frame, whole = asyncio.run(fetch())
    assert (entries, whole) == (client.results(part_id="fetched"), client.result(number))
    assert ([each["id"] for each in entries], frame, len(whole["components"])) == ([number], encode(TWO), 2)
    assert [each["pass"] for each in client.yields(part_id="fetched")] == [1]
    with pytest.raises(ServiceError, match="no frame"):
        client.frame(10**9)


def test_the_schema_types_the_journal_and_the_recipes_and_declares_the_key(client, server):
    number, schema = client.inspect("discs", TWO[:70])["id"], server.get("/openapi.json").json()
    for path in ("/results", "/results/yield", "/results/{number}", "/recipes"):
        own = schema["paths"][path]["get"]["responses"]["200"]["content"]["application/json"]["schema"]
        validator = jsonschema_rs.Draft202012Validator(own | {"components": schema["components"]})
        validator.validate(server.get(path.format(number=number)).json())
        assert not validator.is_valid({})
    assert schema["components"]["securitySchemes"]["header"]["name"] == "X-API-Key"
    assert ({"header": []} in schema["security"], schema["paths"]["/healthz"]["get"]["security"]) == (True, [])
