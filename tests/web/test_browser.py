"""The page as a user meets it: `agents-sim serve`, in headless Chromium."""

import base64
import io
import socket
import subprocess
import sys
import zipfile
from importlib.util import find_spec
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

import numpy as np
import pandas as pd
import pytest
from browsing import CHROMIUM, Tab, chromium, serving
from PIL import Image
from playwright.sync_api import expect
from typer.testing import CliRunner

from agents_sim.cli import app

pytestmark = pytest.mark.skipif(not find_spec("solara"), reason="the viz extra is not installed")

SCENARIO = """
title = "<b>Fish</b> & {{ chips }}"
steps = 12
seed = 77
network = "watts-strogatz:k=6,p=0.25"

[[agents]]
name = "boats"
count = 13
behaviour = "paper:stability=0.83"

[[agents]]
name = "<i>cooks</i>"
count = 17
estimator = "beta-decay:decay=0.61,per=step"
policy = "softmax"
"""


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    file = tmp_path_factory.mktemp("served") / "fish.toml"
    file.write_text(SCENARIO)
    with serving(str(file)) as (address, _):
        yield address


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("there is no chromium on PATH")
    with chromium() as launched:
        yield launched.new_context(viewport={"width": 1440, "height": 820})


@pytest.fixture
def tab(browser, url):
    opened = Tab(browser, url)
    yield opened
    expect(opened.page.get_by_text("Traceback")).to_have_count(0)
    assert not opened.faults
    opened.page.close()


def pictures(tab):
    """Once the browser has decoded them."""
    tab.page.wait_for_function("[...document.images].every(i => i.complete && i.naturalWidth)")
    return tab.page.locator(".picture").evaluate_all("images => images.map(i => i.src)")


def colourful_share(picture):
    image = Image.open(io.BytesIO(base64.b64decode(picture.partition(",")[2])))
    return (np.ptp(np.asarray(image), axis=2) > 60).mean()


def step(tab, times):
    for done in range(tab.step, tab.step + times):
        tab.press("Step")
        tab.reaches(done + 1)


def scores(tab):
    return tab.page.locator(".watch td").all_inner_texts()


def test_it_opens_on_the_scenario_and_steps_resets_inspects_and_hides(tab):
    expect(tab.page.locator("header")).to_contain_text("<b>Fish</b> & {{ chips }}")
    for label, value in {"seed": "77", "steps": "12", "k": "6", "p": "0.25"}.items():
        expect(tab.field(label)).to_have_value(value)
    tab.open("<i>cooks</i>")
    expect(tab.field("decay")).to_have_value("0.61")
    expect(tab.menu("policy")).to_contain_text("softmax")

    at_first = pictures(tab)
    step(tab, 3)
    later, first_scores = pictures(tab), scores(tab)
    assert len(later) == 5
    assert all(colourful_share(picture) > 0.0005 for picture in later)
    assert sum(old != new for old, new in zip(at_first, later, strict=True)) >= 4
    tab.press("Reset")
    tab.reaches(0)
    assert pictures(tab)[0] == at_first[0]
    step(tab, 3)
    assert scores(tab) == first_scores

    tab.type("observer", "nobody")
    expect(tab.page.locator(".inspector")).to_contain_text("node 'nobody': ")
    before = pictures(tab)[0]
    tab.page.locator(".network .picture").click(position={"x": 5, "y": 5})
    expect(tab.page.locator(".network .picture")).not_to_have_attribute("src", before)
    tab.page.get_by_text("Show what is hidden").click()
    expect(tab.page.locator(".inspector")).to_contain_text("The true HMM is hidden")
    assert len(pictures(tab)) == 4


def test_controls_change_the_model_and_the_download_gives_its_numbers(tab, tmp_path):
    step(tab, 1)
    tab.type("seed", "5")
    tab.reaches(0)
    tab.open("Add attackers")
    tab.page.get_by_text("on-off sellers").click()
    expect(tab.page.locator(".network")).to_contain_text("Attacker")
    tab.open("<i>cooks</i>")
    tab.type("decay", "1.5")
    expect(tab.page.locator(".settings")).to_contain_text("decay is 1.5, but should be less than")
    tab.choose("estimator", "hmm")
    expect(tab.field("states")).to_have_value("2")
    step(tab, 2)
    tab.press("Reset")
    tab.reaches(0)
    step(tab, 3)

    scenario, results = (tab.download(label, tmp_path) for label in ("Scenario", "Results"))
    for text in "seed = 5", 'kind = "hmm"', 'kind = "on-off"', "steps = 3":
        assert text in scenario.read_text()
    ran = CliRunner().invoke(app, ["run", str(scenario), "--out", str(tmp_path / "run")])
    assert ran.exit_code == 0
    assert (tmp_path / "run" / "summary.csv").read_bytes() == results.read_bytes()
    [row] = pd.read_csv(results).itertuples()
    figures = row.estimation_error, row.success_rate, row.regret
    assert scores(tab) == ["<i>cooks</i>", *(f"{figure:.3f}" for figure in figures)]
    assert "report.html" in zipfile.ZipFile(tab.download("Full run", tmp_path)).namelist()


def test_tabs_are_independent_and_an_ended_model_can_be_changed(tab, browser, url):
    other = Tab(browser, url)
    other.type("steps", "100000")
    expect(other.status).to_have_text("Step 0 of 100,000")
    tab.page.bring_to_front()
    tab.press("▶")
    expect(tab.status).to_have_text("Step 12 of 12")
    assert other.step == 0
    tab.type("seed", "3")
    tab.reaches(0)
    step(tab, 1)

    other.page.bring_to_front()
    other.press("▶")
    other.field("estimators to compare").fill("oracle")
    typed_at = other.step
    while other.step < typed_at + 3:
        other.page.wait_for_timeout(50)
    other.field("estimators to compare").press("Enter")
    expect(other.page.locator(".inspector")).to_contain_text("truth: oracle")
    other.press("❚❚")
    expect(other.page.get_by_role("button", name="Step", exact=True)).to_be_enabled()
    assert (tab.step, other.faults) == (1, [])
    other.press("▶")
    other.page.close()  # The server must still stop when it is told to.


@pytest.mark.parametrize("header", [{"Origin": "http://127.0.0.1:1"}, {"Host": "elsewhere.test"}])
def test_other_sites_are_kept_out(url, header):
    directly = build_opener(ProxyHandler({}))
    assert directly.open(url).status == 200
    with pytest.raises(HTTPError, match="403"):
        directly.open(Request(url, headers=header))


def test_a_busy_port_is_named():
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = busy.getsockname()[1]
        ended = CliRunner().invoke(app, ["serve", "--port", str(port), "--no-open"])
    assert ended.exit_code == 1
    assert f"cannot listen on 127.0.0.1:{port}" in ended.output


def test_without_the_extra_it_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "solara", None)
    ended = CliRunner().invoke(app, ["serve", "--no-open"])
    assert ended.exit_code == 1
    assert "pip install 'agents-sim[viz]'" in ended.output


def test_a_notebook_gets_the_page_and_tells_nobody():
    """Solara's own way of displaying a component would look up the machine's address."""
    script = """
import socket, ipywidgets, solara.server.telemetry as telemetry
def refuse(*arguments): print("reached out")
socket.getaddrinfo = socket.socket.connect = telemetry.jupyter_start = refuse
from agents_sim.web import watch
watch()._repr_mimebundle_()
widgets = ipywidgets.widgets.widget._instances.values()
print(sum(str(getattr(widget, "src", "")).startswith("data:image") for widget in widgets))
print(any(getattr(widget, "tag", "") == "iframe" for widget in widgets))
"""
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert ended.stdout.split()[-2:] == ["5", "False"], ended.stderr
    assert "reached out" not in ended.stdout
