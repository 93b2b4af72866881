"""Exits with 0 when the container's own service is ready."""

import os
import ssl
import sys
from http.client import HTTPConnection, HTTPSConnection

address = ("127.0.0.1", int(os.environ.get("LINELENS_PORT", 8000)))
if os.environ.get("LINELENS_TLS_CERT"):
    # The certificate names the outside host, not loopback.
    connection: HTTPConnection = HTTPSConnection(*address, timeout=5, context=ssl._create_unverified_context())
else:
    connection = HTTPConnection(*address, timeout=5)
connection.request("GET", "/readyz")
sys.exit(connection.getresponse().status != 200)
