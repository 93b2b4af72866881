"""linelens serve"""

import logging
from contextlib import closing, suppress
from pathlib import Path
from typing import Annotated

from typer import Exit

from linelens.cli.flags import ModelFolders, Recipes, WorkersDevice, setting
from linelens.cli.plc import plc_settings
from linelens.errors import OptionError

log = logging.getLogger("linelens")


def serve(
    host: Annotated[str, setting("host", "The address to listen on. Any but loopback needs a key.")] = "127.0.0.1",
    port: Annotated[int, setting("port", "The port to listen on.", min=1, max=65535)] = 8000,
    models: ModelFolders = None,
    recipes: Recipes = None,
    recipes_from: Annotated[
        Path | None, setting("recipes-from", "A read-only folder whose files are copied to the recipes as they change.")
    ] = None,
    data: Annotated[Path, setting("data", "Holds the journal, edits and generated keys.")] = Path("linelens-data"),
    device: WorkersDevice = "auto",
    device_index: Annotated[int, setting("device-index", "Which GPU.", min=0)] = 0,
    gpu_memory_mb: Annotated[int | None, setting("gpu-memory-mb", "A cap on each model's GPU memory.", min=1)] = None,
    fp16: Annotated[bool, setting("fp16", "Half precision on the GPU.")] = False,
    batch_delay_ms: Annotated[
        float, setting("batch-delay-ms", "How long the GPU may wait to batch several frames.", min=0, max=1000)
    ] = 2,
    tensorrt_cache: Annotated[Path | None, setting("tensorrt-cache", "Use TensorRT, keeping its engines here.")] = None,
    api_key: Annotated[
        str | None, setting("api-key", "The key; prefer the variable, which `ps` does not show.")
    ] = None,
    edit_key: Annotated[
        str | None, setting("edit-key", "The second key, for all changes; by default generated. Prefer the variable.")
    ] = None,
    no_auth: Annotated[bool, setting("no-auth", "Serve without a key on any address.")] = False,
    tls_cert: Annotated[Path | None, setting("tls-cert", "A PEM certificate: serve HTTPS.", exists=True)] = None,
    tls_key: Annotated[
        Path | None, setting("tls-key", "Its private key, if in a file of its own.", exists=True)
    ] = None,
    max_body_mb: Annotated[float, setting("max-body-mb", "The largest request.", min=0.001)] = 500,
    max_megapixels: Annotated[float, setting("max-megapixels", "The largest frame.", min=0.001)] = 150,
    shared_megapixels: Annotated[
        float | None,
        setting(
            "shared-megapixels", "The most analysed at once; more frames wait. By default --max-megapixels.", min=0.001
        ),
    ] = None,
    workers: Annotated[
        int | None, setting("workers", "Processes that analyse; by default the CPU quota, twice with a GPU.", min=1)
    ] = None,
    queue: Annotated[int, setting("queue", "Frames that may wait; more get a 503.", min=0)] = 16,
    analysis_timeout: Annotated[
        float, setting("analysis-timeout", "Seconds that an analysis may take, for each megapixel.", min=1)
    ] = 60,
    upload_timeout: Annotated[float, setting("upload-timeout", "Seconds that a client may stall.", min=0.1)] = 30,
    results_mb: Annotated[float, setting("results-mb", "The journal's cap on delivered results.", min=0.001)] = 5000,
    frames_mb: Annotated[float, setting("frames-mb", "The journal's cap on frames.", min=0)] = 2000,
    mqtt: Annotated[str | None, setting("mqtt", "Deliver results to mqtt[s]://USER:PASSWORD@HOST:PORT/TOPIC.")] = None,
    webhook: Annotated[str | None, setting("webhook", "POST results to this address.")] = None,
    delivery_ca: Annotated[
        Path | None, setting("delivery-ca", "Your own authority's certificate, for both.", exists=True, dir_okay=False)
    ] = None,
    plc_host: Annotated[
        str | None, setting("plc-host", "The address for Modbus and OPC UA; by default --host.")
    ] = None,
    modbus_port: Annotated[
        int | None, setting("modbus-port", "Show verdicts to a PLC by Modbus TCP.", min=1, max=65535)
    ] = None,
    modbus_allow: Annotated[
        list[str] | None, setting("modbus-allow", "An address or network that may use Modbus; may be repeated.")
    ] = None,
    opcua_port: Annotated[
        int | None, setting("opcua-port", "Show verdicts to a PLC by OPC UA.", min=1, max=65535)
    ] = None,
    opcua_password: Annotated[
        str | None, setting("opcua-password", "Of the user linelens; by default generated. Prefer the variable.")
    ] = None,
    opcua_cert: Annotated[
        Path | None, setting("opcua-cert", "OPC UA's certificate; by default generated.", exists=True)
    ] = None,
    opcua_key: Annotated[Path | None, setting("opcua-key", "Its private key.", exists=True)] = None,
    opcua_insecure: Annotated[bool, setting("opcua-insecure", "OPC UA without encryption or login.")] = False,
) -> None:
    """Serve HTTP, and verdicts for a PLC."""
    import uvicorn

    from linelens.editing.workshop import OWN_RECIPES
    from linelens.inference.device import Device
    from linelens.service.app import create_app
    from linelens.service.connections import guarded_protocol
    from linelens.service.keys import is_loopback, stored_secret
    from linelens.service.logs import log_to_streams
    from linelens.service.runtime import Runtime
    from linelens.service.settings import Settings

    log_to_streams()
    api_key = (api_key or "").strip() or None
    if api_key and no_auth:
        raise OptionError("Both a key and --no-auth are set. Choose one.")
    if tls_key and not tls_cert:
        raise OptionError("--tls-key needs --tls-cert.")
    if not (api_key or no_auth or is_loopback(host)):
        api_key, is_new = stored_secret(data / "api-key")
        log.info(
            "%s It is kept in %s.",
            f"The key is {api_key}" if is_new else "A key is needed.",
            data / "api-key",
        )
    edit_key, is_edit_key_new = (edit_key or "").strip() or None, False
    is_edit_key_stored = not edit_key
    if not edit_key:
        with suppress(OSError):  # A service that may write nowhere still inspects.
            edit_key, is_edit_key_new = stored_secret(data / "edit-key")
    if not recipes and (recipes_from or (data / OWN_RECIPES).is_dir()):
        recipes = data / OWN_RECIPES
    settings = Settings(
        models=models or [],
        recipes=recipes,
        recipes_from=recipes_from,
        data=data,
        device=Device(device, device_index, gpu_memory_mb, fp16, tensorrt_cache, batch_delay_ms),
        api_key=api_key,
        edit_key=edit_key,
        no_auth=no_auth,
        max_body_mb=max_body_mb,
        max_megapixels=max_megapixels,
        shared_megapixels=shared_megapixels,
        workers=workers,
        queue=queue,
        analysis_timeout=analysis_timeout,
        upload_timeout=upload_timeout,
        results_mb=results_mb,
        frames_mb=frames_mb,
        mqtt=mqtt,
        webhook=webhook,
        delivery_ca=delivery_ca,
    )
    plc = plc_settings(
        plc_host or host,
        data,
        modbus_port=modbus_port,
        modbus_allow=modbus_allow or [],
        opcua_port=opcua_port,
        opcua_password=opcua_password,
        opcua_cert=opcua_cert,
        opcua_key=opcua_key,
        opcua_insecure=opcua_insecure,
    )
    ports = [each for each in (port, modbus_port, opcua_port) if each]
    if len(set(ports)) < len(ports):
        raise OptionError("--port, --modbus-port and --opcua-port must differ.")
    runtime = Runtime(settings, plc)
    shown = {"0.0.0.0": "127.0.0.1", "::": "[::1]"}.get(host, f"[{host}]" if ":" in host else host)
    address, key = (
        f"{'https' if tls_cert else 'http'}://{shown}:{port}",
        "-H 'X-API-Key: KEY' " if api_key else "",
    )
    log.info("Device: %s. Workers: %d.", runtime.inspector.models.device.name, runtime.workers.count)
    if runtime.plc:
        log.info("Stations for a PLC: %d. `linelens stations` prints their map.", len(runtime.plc.switchboard.stations))
    log.info("Console: %s/   API: %s/docs", address, address)
    if is_edit_key_new:
        log.info("To build and change recipes, open %s/#edit-key=%s", address, edit_key)
    if edit_key and is_edit_key_stored:
        log.info("Changes need the edit key, which is kept in %s.", data / "edit-key")
    log.info(
        "Try: curl -s %s%s/samples/grains | curl %s--data-binary @- '%s/segment/grains?masks=none'",
        key,
        address,
        key,
        address,
    )
    config = uvicorn.Config(
        create_app(runtime),
        host=host,
        port=port,
        http=guarded_protocol(upload_timeout),
        # asyncua writes to connections that have closed. uvloop raises for that, which ends subscriptions.
        loop="asyncio" if opcua_port else "auto",
        access_log=False,
        log_level="warning",
        ssl_certfile=tls_cert,
        ssl_keyfile=tls_key,
        timeout_graceful_shutdown=60,
    )
    server = uvicorn.Server(config)
    runtime.is_stopping = lambda: server.should_exit
    with closing(runtime.workers), suppress(KeyboardInterrupt):
        server.run()
    if not server.started:
        raise Exit(3)
