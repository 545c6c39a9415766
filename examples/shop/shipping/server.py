"""Postage and parcels, over HTTP."""

import importlib
import json
import os
from socketserver import ThreadingMixIn
from typing import Any
from urllib.parse import parse_qsl
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer, make_server

import parcels
import rates

ROUTES = {"/quote": rates.quote, "/book": parcels.book, "/track": parcels.track}


class Server(ThreadingMixIn, WSGIServer):
    daemon_threads = True


class QuietHandler(WSGIRequestHandler):
    def log_request(self, code: object = "-", size: object = "-") -> None:
        pass


def application(request: dict[str, Any], respond: Any) -> list[bytes]:
    query = dict(parse_qsl(request["QUERY_STRING"], keep_blank_values=True))
    body = json.dumps(ROUTES[request["PATH_INFO"]](query)).encode()
    respond("200 OK", [("Content-Type", "application/json")])
    return [body]


def main() -> None:
    served = application
    if os.environ.get("SHOP_TELEMETRY"):
        wsgi = importlib.import_module("opentelemetry.instrumentation.wsgi")
        served = wsgi.OpenTelemetryMiddleware(application)
    port = int(os.environ["SHIPPING_PORT"])
    make_server("127.0.0.1", port, served, Server, QuietHandler).serve_forever()


if __name__ == "__main__":
    main()
