"""Generated requests, and TLS."""

import ssl
import subprocess

import schemathesis
from hypothesis import given, settings
from hypothesis import strategies as st

from support import free_port, sample_png, serving

FRAME = sample_png("grains", shape=(96, 128))


def test_no_option_gives_a_500(server):
    schema = schemathesis.openapi.from_dict(server.get("/openapi.json").json())
    for operation in (each.ok() for each in schema.get_all_operations()):

        @settings(max_examples=25)
        @given(operation.as_strategy(), st.integers(0, 3))
        def ask(case, kept):
            # Most mixtures of options are refused at once, so few are kept, and a real frame is sent.
            query = dict(list((case.query or {}).items())[:kept])
            path = case.formatted_path if "{recipe}" not in case.path else "/inspect/discs"
            response = server.request(case.method, path, params=query, content=FRAME if case.method == "POST" else None)
            assert response.status_code < 500, (path, query, server.log("err")[-2000:])

        ask()


def test_tls(tmp_path):
    request = (
        "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=line -addext "
        "subjectAltName=IP:127.0.0.1"
    )
    subprocess.run(["openssl", *request.split()], cwd=tmp_path, check=True, capture_output=True)
    port, trust = free_port(), ssl.create_default_context(cafile=tmp_path / "cert.pem")
    client = {"port": port, "base_url": f"https://127.0.0.1:{port}", "verify": trust}
    with serving(tmp_path, "--tls-cert", "cert.pem", "--tls-key", "key.pem", until="/healthz", **client) as server:
        assert server.post("/superpixels?segments=9", content=FRAME).json()["count"] == 9
