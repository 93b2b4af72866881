"""Our models behind LitServe."""

import sys

import litserve
from fastapi import Request

from glue import WORKERS, Networks


class Api(litserve.LitAPI):
    def setup(self, device: str) -> None:
        self.networks = Networks()

    def decode_request(self, request: Request) -> tuple[str, float, bytes]:
        return request["task"], float(request["scale"]), request["frame"].file.read()

    def predict(self, call: tuple[str, float, bytes]) -> dict:
        return self.networks.answer(*call)


if __name__ == "__main__":
    server = litserve.LitServer(Api(), accelerator="cpu", workers_per_device=WORKERS)
    server.run("127.0.0.1", int(sys.argv[1]), num_api_servers=1, log_level="warning", generate_client_file=False)
