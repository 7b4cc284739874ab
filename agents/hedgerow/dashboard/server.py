"""Serving the page, with no request to any other machine."""

import importlib.util
import os
import socket
import warnings
from typing import Any

from hedgerow.errors import HedgerowError
from hedgerow.model import RoutingModel
from hedgerow.scenario import Scenario
from hedgerow.scenario.opening import Opening

NEEDED = ("altair", "solara", "solara_assets", "uvicorn")
SOLARA_SETTINGS = {
    "SOLARA_APP": "hedgerow.dashboard.page",
    "SOLARA_CHECK_HOOKS": "off",  # it warns about Mesa's own components
    "SOLARA_MODE": "production",
    "SOLARA_TELEMETRY_MIXPANEL_ENABLE": "false",
    "SOLARA_THEME_SHOW_BANNER": "false",
    "SOLARA_KERNEL_CULL_TIMEOUT": "5m",  # after which a closed tab's model is freed
}
served: dict[str, Any] = {}  # Solara imports the page by name, and it finds its scenario here


def serve(scenario: Scenario, host: str, port: int) -> None:
    """Serve until interrupted. Each browser tab gets its own model."""
    if not all(map(importlib.util.find_spec, NEEDED)):
        raise HedgerowError(
            'The dashboard needs its extra. In the hedgerow folder, run: pip install ".[dashboard]"'
        )
    with _listen(host, port) as listener:
        served.update(settings=scenario, opening=_tried(scenario))
        os.environ.update(SOLARA_SETTINGS)
        warnings.filterwarnings("ignore", "Cookies with samesite")  # advice on embedding the page in another
        import uvicorn
        from solara.server.starlette import app

        address = f"[{host}]" if ":" in host else host
        print(f"Open http://{address}:{listener.getsockname()[1]} in a browser. Ctrl-C stops it.", flush=True)
        uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=2)).run([listener])


def _tried(scenario: Scenario) -> Opening:
    """The solved game, once a first round has shown that the scenario can be played."""
    model = RoutingModel(scenario)
    model.step()
    return model.scheduler.populations.opening


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise HedgerowError(
            f"cannot listen on {host}:{port}: {error.strerror}. Try another --port or --host."
        ) from None
