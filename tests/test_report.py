import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import servers
from helpers import PENGUINS, blobs, frame

import sqlclf

HOSTILE = ["<script>document.title='owned'</script>", "</svg><img src=x onerror=alert(1)>", "$x^2$ & _y"]


def in_browser(page):
    """The page's DOM once Chromium has loaded it."""
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
    flags += ["--disable-component-update", "--disable-sync", f"--user-data-dir={Path('profile').absolute()}"]
    flags += ["--no-sandbox"] if os.geteuid() == 0 else []
    command = [
        servers.require(shutil.which("chromium"), "Chromium"),
        *flags,
        "--dump-dom",
        Path(page).absolute().as_uri(),
    ]
    return subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout


def titles(dom):
    return re.findall(r"<figcaption><b>(.*?)</b>", dom)


def test_the_page_has_every_chart_and_keeps_markup_as_text():
    x, y = blobs()
    rows = frame(x[:, :3], [HOSTILE[label] for label in y]).rename_columns([*HOSTILE, "<i>target"])
    dom = in_browser(sqlclf.fit(rows, target="<i>target").report(rows, out="report.html"))
    charts = [
        "Confusion matrix",
        "ROC curve",
        "Precision and recall",
        "Calibration",
        "Feature ranking",
        "Decision boundary",
    ]
    assert titles(dom)[:6] == charts
    assert titles(dom)[-1] == "Its first tests"
    assert dom.count("<svg") == len(titles(dom)) == 10
    assert not re.search(r"<(script|img|i)\b", dom)
    assert "&lt;script&gt;" in dom
    assert "$x^2$ &amp; _y</text>" in dom
    assert not re.search(r'(src|href)="(?!#|data:)', dom)


def test_a_regression_and_a_model_without_rows(cli):
    cli("fit", PENGUINS, "--target", "body_mass_g", "--regress")
    cli("report", PENGUINS, "--plot", "bill_length_mm,year")
    assert titles(Path("report.html").read_text())[:3] == [
        "Predicted against actual",
        "Feature ranking",
        "Decision boundary",
    ]
    cli("report")
    assert titles(Path("report.html").read_text()) == ["Feature ranking", "Its first tests"]
    assert "numeric features" in cli("report", PENGUINS, "--plot", "island,year", code=2).stderr


@pytest.mark.parametrize("grid", [[], ["--grid", "max_depth=1,2,none"]])
def test_the_leaderboard(cli, grid):
    cli("cv", PENGUINS, "--target", "species", "--algo", "nb,tree", "--folds", 2, *grid, "--report", "cv.html")
    assert titles(Path("cv.html").read_text()) == ["accuracy", *(["tree: max_depth"] if grid else [])]
