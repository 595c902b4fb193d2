"""Frames a second of the visual server, counted as headless Chromium shows them.

Usage: python benchmarks/server.py

A frame is one step. To get late into the long run, Mesa's slider takes 100 steps in a frame.
"""

import sys
import time
from pathlib import Path

import psutil

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from browsing import Tab, chromium, serving

SECONDS = 15
COUNT_FRAMES = """picture => {
    window.frames_shown = 0;
    picture.addEventListener("load", () => window.frames_shown++);
}"""


def starter(agents, steps):
    """The starter scenario, with two fifths of the agents selling."""
    sizes = {"sellers": 2, "beta": 1, "beta-decay": 1, "adaptive": 1}
    values = {f"agents.{name}.count": agents // 5 * fifths for name, fifths in sizes.items()}
    return [f"--set={key}={value}" for key, value in (values | {"steps": steps}).items()]


def pause(tab):
    tab.press("❚❚")
    tab.page.wait_for_timeout(2000)


def skip_to(tab, step):
    slider = tab.page.get_by_role("slider").nth(1)
    slider.press("End")
    tab.press("▶")
    while tab.step < step:
        tab.page.wait_for_timeout(200)
    pause(tab)
    slider.press("Home")


def measure(tab, server, label):
    def progress():
        frames = tab.page.evaluate("window.frames_shown")
        return frames, tab.step, time.perf_counter(), sum(server.cpu_times()[:2])

    tab.press("▶")
    tab.page.wait_for_timeout(1000)
    before = progress()
    tab.page.wait_for_timeout(1000 * SECONDS)
    frames, steps, seconds, work = (new - old for new, old in zip(progress(), before, strict=True))
    pause(tab)
    print(
        f"{label:>7,} {before[1]:>10,} {frames / seconds:>9.1f} {steps / seconds:>8.1f} "
        f"{1000 * work / steps:>20.0f} {server.memory_info().rss / 1e6:>10.0f}",
        flush=True,
    )


def main():
    print(" agents  from step  frames/s  steps/s  server CPU ms/frame  server MB")
    with chromium() as browser:
        for agents, late in (200, 5000), (10_000, 0):
            with serving(*starter(agents, steps=6000)) as (url, process):
                tab = Tab(browser.new_context(viewport={"width": 1440, "height": 820}), url)
                tab.page.locator(".network .picture").evaluate(COUNT_FRAMES)
                server = psutil.Process(process.pid)
                measure(tab, server, agents)
                if late:
                    skip_to(tab, late)
                    measure(tab, server, agents)
                tab.page.close()


if __name__ == "__main__":
    main()
