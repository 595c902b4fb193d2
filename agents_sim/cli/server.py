"""The command that opens a scenario in the browser."""

import socket
import webbrowser
from importlib.util import find_spec
from typing import Annotated

import typer

from agents_sim.cli.options import ScenarioFile, Seed, Settings, load_scenario
from agents_sim.cli.terminal import progress, say
from agents_sim.errors import InputError


def serve(
    file: ScenarioFile = None,
    settings: Settings = None,
    seed: Seed = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 8765,
    host: Annotated[
        str, typer.Option(help="The address to listen on. Whoever reaches it can use the page.")
    ] = "127.0.0.1",
    open_browser: Annotated[
        bool, typer.Option("--open/--no-open", help="Open the page in a browser.")
    ] = True,
) -> None:
    """Watch a scenario being played, in Mesa's visual server."""
    scenario = load_scenario(file, settings, seed=seed)
    if not all(map(find_spec, ("solara", "altair"))):
        raise InputError("the server needs Solara. Install it: pip install 'agents-sim[viz]'")

    with _listening(host, port) as listener:
        from agents_sim.web import server

        with progress("Setting up"):
            app = server.application(scenario, listener)
        url = f"http://{host}:{listener.getsockname()[1]}"
        say(f"Serving on {url} (Ctrl-C stops it)")
        if open_browser:
            webbrowser.open(url)
        server.run(app, listener)


def _listening(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port))
    except OSError as error:
        raise InputError(
            f"cannot listen on {host}:{port}: {error.strerror}. Choose another --port or --host."
        ) from None


COMMANDS = (serve,)
