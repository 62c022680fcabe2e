"""The fixtures of the tests of `fetch`. With them, nothing but our own server can be reached."""

import os
import socket

import pytest
from played_services import EMAIL, KEY, Clock, Server

from airmeld.services import clock
from airmeld.services.catalogue import SERVICES


@pytest.fixture
def start_server(monkeypatch):
    servers, connect, time = [], socket.create_connection, Clock()

    def start():
        servers.append(Server(time))
        return servers[-1]

    def only_to_ours(address, *args, **kwargs):
        if address not in [server.server_address for server in servers]:
            pytest.fail(f"A test tried to reach {address}.")
        return connect(address, *args, **kwargs)

    monkeypatch.setattr(socket, "create_connection", only_to_ours)
    monkeypatch.setattr(clock, "now", lambda: time.time)
    monkeypatch.setattr(clock, "sleep", time.sleep)
    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture(autouse=True)
def server(start_server, monkeypatch, tmp_path):
    server = start_server()
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    for name, service in SERVICES.items():
        monkeypatch.setenv(service.api.url_variable, f"{server.url}/{name}")
        for key in service.api.keys:
            monkeypatch.setenv(key.variable, EMAIL if key.sent_as == "email" else KEY)
    monkeypatch.chdir(tmp_path)
    return server
