import dataclasses
import html
import json
import os
import re
import shutil
import subprocess

import gymnasium as gym
import pandas as pd
import pytest

import rlsuite
from rlsuite.lab.markup import latex, markdown
from rlsuite.lab.studies import figures, pages

NAME = '=1+1 <script>document.title="ran"</script> $\\frac_& 100% | 名前'
GRID = {"id": "rlsuite/Grid-v0", "layout": "russell_norvig"}
STUDY = {
    "title": NAME,
    "seeds": 3,
    "steps": 5000,
    "envs": {"../" + NAME: GRID},
    "agents": {NAME: {"class": "QLearning", "sweep": {"epsilon": [0.1, 0.9]}}},
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    rlsuite.benchmark(STUDY, out=folder / "out")
    assert [path.name for path in folder.iterdir()] == ["out"]
    return folder / "out"


def test_names_stay_text_in_the_page_and_the_spreadsheet(folder):
    page = (folder / "report.html").read_text("utf-8")
    assert "<script" not in page
    assert NAME in html.unescape(page)
    assert not re.search(r'(src|href)="(?!data:)', page)
    assert pd.read_csv(folder / "results.csv").agent[0] == f"'{NAME} (epsilon=0.1)"


def test_a_notebook_shows_tables_in_which_names_stay_text():
    results = rlsuite.benchmark(STUDY | {"seeds": 1, "steps": 0}, full=True)
    score = rlsuite.evaluate(rlsuite.agents.solve(env := gym.make(**GRID)), env, episodes=1)
    score = dataclasses.replace(score, info={NAME: score.returns})
    (page,) = re.findall(r'srcdoc="([^"<>]*)"', results._repr_html_())
    for shown in html.unescape(page), results.runs.head(1)._repr_html_(), score._repr_html_():
        assert "<table" in shown
        assert "<script" not in shown
        assert "=1+1 &lt;script&gt;" in shown
    assert f"<td>{score.optimum:.6g}</td>" in score._repr_html_()


def test_names_stay_text_in_markdown_and_latex():
    rows = [["a_b & 5% {\\x}\n#1", "[1 ± 2] | <i>"]]
    assert markdown(["x", "y"], rows).splitlines()[2] == (
        r"| a\_b \& 5% {\\x} #1 | \[1 ± 2\] \| \<i\> |"
    )
    assert latex(["x", "y"], rows).splitlines()[4] == (
        r"a\_b \& 5\% \{\textbackslash{}x\} \#1 & "
        r"{[}1 $\pm$ 2{]} \textbar{} \textless{}i\textgreater{} \\"
    )


def test_every_figure_is_also_a_pdf_and_every_table_markdown_and_latex(folder):
    page = (folder / "report.html").read_text("utf-8")
    pdfs = list(folder.glob("figures/*.pdf"))
    assert len(pdfs) == page.count("data:image/svg") == 6
    assert all(path.read_bytes().startswith(b"%PDF") for path in pdfs)
    counts = [len(list(folder.glob(f"tables/*.{suffix}"))) for suffix in ("md", "tex")]
    assert counts == [page.count("<table>")] * 2


def test_the_page_fits_a_phone_and_a_desktop_in_a_real_browser(folder, tmp_path):
    if not (browser := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    page = html.escape((folder / "report.html").read_text("utf-8"))
    frames = "".join(f'<iframe width="{width}" srcdoc="{page}"></iframe>' for width in (360, 1280))
    (tmp_path / "probe.html").write_text(
        f"""<meta charset="utf-8">{frames}<script>onload = () => {{
            document.body.textContent = JSON.stringify([...document.querySelectorAll("iframe")]
                .map(frame => frame.contentDocument).map(page => ({{
                    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
                    broken: [...page.images].filter(image => !image.naturalWidth).length,
                    narrowest: Math.min(...[...page.images].map(image => image.width)),
                }})))
        }}</script>""",
        "utf-8",
    )
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-sync --dump-dom"
    flags += " --disable-background-networking --disable-component-update"
    flags += " --no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [
        browser,
        *flags.split(),
        f"--user-data-dir={tmp_path}",
        (tmp_path / "probe.html").as_uri(),
    ]
    dom = subprocess.run(command, capture_output=True, text=True, check=True, timeout=300).stdout
    measured = json.loads(re.search(r"<body>(\[.*\])", dom).group(1))
    assert [(m["overflow"], m["broken"], m["narrowest"] >= 300) for m in measured] == [
        (0, 0, True)
    ] * 2


def test_latex_has_real_signs_and_says_what_they_mean():
    text = latex(["x"], [["Grid-v0 -1.5 [-2, 1e-05] †"]], "† is 5% luck")
    assert r"Grid-v0 $-$1.5 {[}$-$2, 1e-05{]} $\dagger$ \\" in text
    assert text.endswith("{\\footnotesize $\\dagger$ is 5\\% luck\\par}\n")


def test_tables_are_named_for_what_they_hold(folder):
    assert "tie counts" in (folder / "tables/overall-probability-of-improvement.tex").read_text()


def test_an_envs_table_has_every_measure(folder):
    (table,) = (path for path in folder.glob("tables/*.md") if "overall" not in path.name)
    head, _, row = table.read_text("utf-8").splitlines()[:3]
    assert "| score |" in head
    assert "–" not in row


def test_agents_by_envs_marks_a_sampled_return_that_never_varies(tmp_path, monkeypatch):
    monkeypatch.setattr(pages, "add_envs", lambda *_: None)
    far = GRID | {"layout": "S....G", "step_cost": 0, "max_episode_steps": 5, "goal_reward": 0}
    envs = {"exact": far, "sampled": far | {"observation": "sensors", "optimum": 1}}
    study = {"seeds": 2, "steps": 0, "envs": envs, "agents": {"RandomAgent": {}}}
    pages.study_report(rlsuite.benchmark(study, full=True, jobs=1)).export(tmp_path)
    table = (tmp_path / "tables/agents-by-envs.md").read_text("utf-8")
    assert "| RandomAgent | 0 | 0 † |" in table


def test_an_interval_is_drawn_no_wider_than_it_is():
    summary = pd.DataFrame([{"agent": "a", "iqm": 0.5, "low": 0.4, "high": 0.7}])
    (bar,) = figures.intervals(summary, {"a": 0}).axes[0].collections
    assert (bar.get_segments()[0][:, 0].tolist(), bar.get_capstyle()) == ([0.4, 0.7], "butt")
