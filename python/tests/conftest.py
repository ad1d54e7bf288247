"""Starts the built server once for all tests. Run ``npm run build`` first."""

import contextlib
import json
import os
import subprocess
import time
from pathlib import Path

import httpx
import pytest

import toolcrib

ROOT = Path(__file__).parents[2]
ADMIN_TOKEN = "admin-token-for-tests"
TOKEN = "agent-token-for-tests"
# The image that shop.js gives.
PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="

# No framework may send its traces anywhere.
os.environ.update(OPENAI_AGENTS_DISABLE_TRACING="1", LANGSMITH_TRACING="false", NO_PROXY="127.0.0.1")


@contextlib.contextmanager
def serve(config, data):
    command = ["node", ROOT / "dist/cli.js", "serve", "--json", "--port", "0", "--config", config, "--data", data]
    env = {**os.environ, "TOOLCRIB_ADMIN_TOKEN": ADMIN_TOKEN}
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            started = json.loads(server.stdout.readline())
            assert "url" in started, started
            deadline = time.monotonic() + 60
            while httpx.get(f"{started['url']}/readyz").status_code != 200:
                assert time.monotonic() < deadline, "The server did not become ready."
                time.sleep(0.05)
            yield started["url"]
        finally:
            server.terminate()


@pytest.fixture(scope="session")
def url(tmp_path_factory):
    with serve(Path(__file__).with_name("toolcrib.yaml"), tmp_path_factory.mktemp("data")) as url:
        yield url


@pytest.fixture
def crib(url):
    with toolcrib.connect(url, TOKEN) as crib:
        yield crib
