"""A real server and a real browser, for the tests and the benchmark. Both stay on loopback."""

import re
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

CHROMIUM = shutil.which("chromium")
PATIENCE = 90_000
expect.set_options(timeout=PATIENCE)


@contextmanager
def serving(*arguments):
    """Give the address of `agents-sim serve`, which must then stop cleanly at Ctrl-C."""
    command = [sys.executable, "-m", "agents_sim", "serve", *arguments, "--port", "0", "--no-open"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, **pipes) as server:
        try:
            said = next(line for line in server.stdout if "Compiling" not in line)
            found = re.search(r"http://127\.0\.0\.1:\d+", said)
            assert found, said
            yield found[0], server
            server.send_signal(signal.SIGINT)
            complaints = server.communicate(timeout=30)[0]
            assert not complaints, complaints
        finally:
            server.kill()


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=[offline, "--disable-gpu"])


class Tab:
    """`faults` collects script errors, failed requests and any request to another place."""

    def __init__(self, context, url):
        self.page = page = context.new_page()
        self.faults = faults = []
        ours = (url, f"blob:{url}", url.replace("http", "ws"), "data:")
        page.set_default_timeout(PATIENCE)
        page.on("pageerror", faults.append)
        page.on("console", lambda said: said.type == "error" and faults.append(said.text))
        page.on("response", lambda got: got.status >= 400 and faults.append(got.url))
        for event in ("request", "websocket"):
            page.on(event, lambda sent: sent.url.startswith(ours) or faults.append(sent.url))
        page.goto(url)
        self.status = page.locator(".status")
        self.reaches(0)

    @property
    def step(self):
        return int(self.status.inner_text().split()[1].replace(",", ""))

    def reaches(self, step):
        expect(self.status).to_contain_text(f"Step {step:,} of")

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def open(self, section):
        self.page.locator(".v-expansion-panel-header", has_text=section).click()

    def field(self, label):
        return self.page.get_by_label(label, exact=True).filter(visible=True)

    def type(self, label, text):
        self.field(label).fill(text)
        self.field(label).press("Enter")

    def menu(self, label):
        named = self.page.get_by_text(label, exact=True)
        return self.page.locator(".v-select", has=named).filter(visible=True)

    def choose(self, label, value):
        self.menu(label).click()
        self.page.get_by_role("option", name=value, exact=True).click()

    def download(self, label, folder):
        with self.page.expect_download() as coming:
            self.page.locator(".downloads").get_by_text(label).click()
        coming.value.save_as(path := folder / coming.value.suggested_filename)
        return path
