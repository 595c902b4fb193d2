"""Runs Solara's server in this process, with nothing sent to or fetched from anywhere else."""

import ipaddress
import os
import socket
import threading
import warnings
from types import FrameType

import solara
import solara.server.starlette as solara_server
import uvicorn
from solara.server import app as solara_app
from solara.server import kernel_context, settings
from starlette.applications import Starlette
from starlette.datastructures import URL, Headers
from starlette.responses import PlainTextResponse
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Receive, Scope, Send

from agents_sim.simulation.scenario import Scenario
from agents_sim.web import page
from agents_sim.web.frames import Painter
from agents_sim.web.session import Choices, Session, opening

routes: list[solara.Route] = []
"""Solara looks for an application's pages under this name."""


def application(scenario: Scenario, listener: socket.socket) -> ASGIApp:
    warnings.filterwarnings("ignore", "Glyph .* missing|Cookies with samesite=none")
    choices = opening(scenario)
    _rehearse(choices)

    @solara.component
    def tab() -> None:
        page.Page(choices)

    routes[:] = [solara.Route("/", component=tab)]
    settings.main.mode, settings.telemetry.mixpanel_enable = "production", False
    settings.theme.title, settings.theme.loader = "agents-sim", "plain"
    settings.theme.show_banner = False
    settings.kernel.cull_timeout = "10m"  # For a tab that vanished without saying so.
    os.environ.setdefault("REACTON_FAST", "1")  # A frame then skips the widgets that are the same.
    solara_app.apps["__default__"] = solara_app.AppScript(__name__)
    # Solara's own route to its scripts would download any that it lacks.
    scripts = Mount("/_solara/cdn", StaticFiles(directory=settings.assets.proxy_cache_dir))
    app = Starlette(routes=[scripts, *solara_server.routes], lifespan=solara_server.lifespan)
    return _for_this_site(app, local=ipaddress.ip_address(listener.getsockname()[0]).is_loopback)


class _Server(uvicorn.Server):
    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        # A shutdown waits for every connection and tab, and there is nothing to save.
        deadline = threading.Timer(5, os._exit, [128 + sig])
        deadline.daemon = True
        deadline.start()
        super().handle_exit(sig, frame)


def run(app: ASGIApp, listener: socket.socket) -> None:
    """Serve until interrupted."""
    config = uvicorn.Config(app, log_level="warning", ws_per_message_deflate=False)
    try:
        _Server(config).run([listener])
    finally:
        for tab in list(kernel_context.contexts.values()):
            tab.close()  # One that is playing would keep the process alive.


def _rehearse(choices: Choices) -> None:
    """Let kernels compile now, and not while a browser waits for them."""
    session = Session(choices.copy())
    session.step()
    session.inspect(choices["pair"][0])
    session.step()
    Painter(session).paint(reveal=True)


def _for_this_site(app: ASGIApp, *, local: bool) -> ASGIApp:
    """Keep out other sites' pages, which the user's browser would let talk to a local port."""

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "lifespan":
            url, origin = URL(scope=scope), Headers(scope=scope).get("origin")
            misnamed = local and url.hostname not in ("localhost", scope["server"][0])
            if misnamed or (origin and URL(origin).netloc != url.netloc):
                refusal = PlainTextResponse("Open the address that agents-sim printed.", 403)
                return await refusal(scope, receive, send)
        return await app(scope, receive, send)

    return guarded
