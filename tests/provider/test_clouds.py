"""Vertex AI and Azure, each with its sign-in and its address on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from support.conversation import Recorder, after, ask
from support.provider import Say, bash

from scorecard.records import ModelSettings


class Tokens(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["content-length"]))
        self.wfile.write(b'HTTP/1.0 200 OK\r\n\r\n{"access_token": "made-up-for-the-cloud", "expires_in": 3600}')


@pytest.fixture(scope="module")
def service_account():
    key = rsa.generate_private_key(65537, 2048).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    with HTTPServer(("127.0.0.1", 0), Tokens) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        account = {"type": "service_account", "client_email": "me@example.com", "private_key": key.decode()}
        yield json.dumps({**account, "project_id": "p", "token_uri": f"http://127.0.0.1:{server.server_port}"})
        server.shutdown()


@pytest.mark.parametrize(
    ("name", "route"),
    [
        ("vertex_ai/gemini-3.8-flash", "gemini"),
        ("vertex_ai/claude-sonnet-5-5", "anthropic"),
        ("azure/my-deployment", "openai"),
        ("azure/gpt-6.2-sol", "responses"),
        ("azure_ai/claude-sonnet-5-5", "anthropic"),
    ],
)
def test_a_cloud_is_signed_in_to_streams_and_gets_its_turn_back(provider, monkeypatch, service_account, name, route):
    variables = {"VERTEXAI_CREDENTIALS": service_account, "VERTEXAI_PROJECT": "p", "VERTEXAI_LOCATION": "global"}
    variables |= dict.fromkeys(("AZURE_API_KEY", "AZURE_AI_API_KEY"), "made-up-for-the-cloud")
    for variable, value in variables.items():
        monkeypatch.setenv(variable, value)
    provider.script, meter = Say(calls=[bash("ls")], thinking="Let me see."), Recorder()
    settings = ModelSettings(name=name, api_base=provider.url)
    ask(settings, meter, messages=after(ask(settings, meter)))
    request = provider.requests[1]
    assert (request.route, request.wants_stream) == (route, True)
    assert "made-up-for-the-cloud" in str(request.headers) and "Let me see." in str(request.messages)
    assert meter.totals.spend.tokens.total == provider.tally["total"]
