import csv
import json
import os
import pty
import re
import signal
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from service.cli import app, estimating
from service.schemas.compare import CompareRequest
from service.schemas.files import FileLayout
from service.schemas.groups import GroupsRequest
from service.schemas.simulation import SimulationRequest
from tests.serving import PATIENCE_SECONDS, eventually

COMMAND = [sys.executable, "-m", "service"]
HEIGHTS = "height\n62\n71\n58\n79\n66\n74\n69\n61\n"
FANS = "hours,failed,line\n450,1,a\n1150,1,b\n1600,0,a\n2070,1,b\n3000,0,b\n800,1,a\n950,1,b\n"
COUNTS = "sold,seen\n" + "".join(f"{sold},40\n" for sold in (0, 3, 9, 1, 20, 4, 7, 2, 15, 5))


def run(line, stdin="", *more, status=0):
    result = CliRunner().invoke(app, [*line.split(), *more], stdin, catch_exceptions=False)
    assert result.exit_code == status, result.output
    assert not (status and result.stdout)
    return result.stderr if status else result.stdout


def cells(table, first):
    (line,) = (line for line in table.splitlines() if line.strip().startswith(first + " "))
    return re.split(r"\s{2,}", line.strip())[1:]


@pytest.mark.parametrize(
    ("line", "stdin", "status"),
    [
        ("fit weibull - --data hours --event failed --quantiles .1,0.5 --json", FANS, 0),
        ("fit exponential - --data 1 --event failed --groups line --quantiles 0.5", FANS, 0),
        ("fit multivariate-normal - --data hours --data failed", FANS, 0),
        ("fit normal - --include intervals,posterior --confidence 0.9", HEIGHTS, 0),
        ("fit binomial - --data sold --trials seen --each-row --csv", COUNTS, 0),
        ("compare - --families normal,gamma --quantiles 0.9 --criterion bic", HEIGHTS, 0),
        ("simulate gamma:shape=2,rate=1 --replications 50 --seed 3 --include plot --json", "", 0),
        ("simulate student-t:location=0,scale=1,df=inf --replications 5 --seed 1", "", 0),
        ("fit gamma -", "x\n1\n-2\n3\n-4\n", 1),
        ("fit weibul -", HEIGHTS, 1),
        ("simulate gamma:shape=-2,rate=1", "", 1),
    ],
)
def test_a_server_gives_the_same_output(server, line, stdin, status):
    local = run(line, stdin, status=status)
    assert local
    assert run(line, stdin, "--url", str(server.base_url), status=status) == local


def test_the_table_of_a_fit(tmp_path):
    file = tmp_path / "my heights.csv"
    file.write_text(HEIGHTS + "NA\n")
    table = run("fit normal", "", str(file))
    assert cells(table, "mean") == ["67.5", "[61.5548, 73.4452]", "67.5", "67.5", "exact"]
    assert cells(table, "variance") == ["44.25", "[22.1074, 209.484]", "44.25", "50.5714", "exact"]
    assert "Warning (rows_skipped)" in table


def test_an_offset_does_not_hide_the_interval():
    shifted = "t\n" + "".join(f"{1_700_000_000 + int(x)}\n" for x in HEIGHTS.split()[1:])
    mean, interval, *_ = cells(run("fit normal -", shifted), "mean")
    assert (mean, interval) == ("1700000067.5", "[1700000061.55, 1700000073.45]")


def test_a_limit_is_infinite_and_a_failed_group_has_no_numbers():
    assert cells(run("fit negative-binomial -", "1\n2\n3\n2\n"), "size")[0] == "inf"
    table = run("fit exponential - --groups g", "x,g\n2,good\n6,good\n-1,bad\n")
    assert cells(table, "good")[:3] == ["2", "rate", "0.25"]
    assert set(cells(table, "bad")[2:]) == {"n/a"}
    assert "Groups: bad" in table


@pytest.mark.parametrize("grouping", ["", "--groups g"])
def test_constants_and_vectors_have_their_rows(grouping):
    counts = "x,g\n" + "".join(f"{x},a\n" for x in [*range(10), *range(90, 100)])
    table = run(f"fit binomial - --trials 100 {grouping}", counts)
    assert re.search(r" p +0.495 .*\n.* trials +100 +100 +100 ", table)
    table = run(f"fit normal-mixture - --include= {grouping}", counts)
    assert re.search(r" means\[0] +4.5 .*\n.* means\[1] +94.5 ", table)


def test_fixed_values_priors_and_layout_reach_the_fit():
    options = "--fixed mean=0 --decimal comma --separator semicolon --skip-rows 2 --json"
    fit = json.loads(run(f"fit normal - --data x {options}", "x;y\nkg;m\n1,500;1\n-1,500;2\n"))
    assert fit["mle"]["parameters"] == {"mean": 0, "variance": 2.25}
    fit = json.loads(run("fit bernoulli - --prior p=beta:alpha=2,beta=5 --json", "1\n1\n0\n"))
    assert fit["map"]["parameters"]["p"] == pytest.approx((2 + 1) / (3 + 5))
    rows = csv.DictReader(run("fit poisson - --data 1 --groups line --csv", FANS).splitlines())
    assert float(next(rows)["mle.parameters.rate"]) == 950


def test_the_textbook_study_and_a_model_from_standard_input():
    table = run("simulate --generator lcg --seed 9109 --replications 2e4")
    assert re.search(r"variance +mle +144 +115 .* -28.8 .* 8294 ", table)
    assert re.search(r"variance +unbiased +144 +143.75 ", table)
    model = json.loads(run("fit normal - --json", HEIGHTS))["mle"]
    study = json.loads(run("simulate - --sample-sizes 3,4 --json", json.dumps(model)))
    assert study["request"]["model"]["parameters"] == model["parameters"]
    assert {row["sample_size"] for row in study["result"]["rows"]} == {3, 4}


def test_the_families_are_listed():
    assert cells(run("families"), "weibull") == ["shape, scale", "(0, ∞)"]


def test_text_in_a_file_stays_text():
    labels = 'name,x\n[bold]a[/red]:smile:,1\n"\x1b[2J\x9b\u202eb\nc",2\n'
    for line in ("fit categorical - --data name", "fit poisson - --groups name"):
        table = run(line, labels)
        assert "[bold]a[/red]:smile:" in table
        assert r"\u001b[2J\u009b\u202eb\u000ac" in table
    assert "\x1b" not in run("fit normal -", "\x1b]0;a\x07,b\n1,2\n3,4\n", status=1)


def test_a_long_table_says_that_it_is_cut():
    table = run("fit categorical - --data x", "x\n" + "".join(f"l{i}\n" for i in range(300)))
    assert table.count("p[l") == 200
    assert "first 200 rows" in table


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("fit normal -", 1, "Choose with --data=NAME"),
        ("fit normal - --data hours --confidence 95", 1, "/confidence"),
        ("fit normal - --data hours --smoothing nan", 1, "/smoothing"),
        ("fit normal - --data hours --quantiles half", 1, "/quantiles/0"),
        ("fit normal - --url localhost:8000", 1, "http://"),
        ("fit normal no-such-file", 2, "no-such-file"),
        ("fit normal - --fixed mean", 2, "NAME=VALUE"),
        ("fit normal - --fixed mean=1 --fixed mean=2", 2, "twice"),
        ("fit normal - --csv", 2, "--groups"),
        ("simulate weibull:2", 2, "NAME=VALUE"),
        ("simulate weibull", 1, "needs the parameter `shape`"),
        ("fit weibul -", 1, "`mle-service families`"),
        ("simulate {", 1, "/model"),
    ],
)
def test_a_mistake_is_explained(line, status, message):
    assert message in run(line, FANS, status=status)


@pytest.mark.parametrize(
    ("command", "schemas"),
    [
        (estimating.fit, [GroupsRequest, FileLayout]),
        (estimating.compare, [CompareRequest, FileLayout]),
        (estimating.simulate, [SimulationRequest]),
    ],
)
def test_every_field_has_an_option(command, schemas):
    fields = {name for schema in schemas for name in schema.model_fields}
    assert fields <= command.__signature__.parameters.keys()


def test_help_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "service", "fit", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--right-censored" in done.stdout
    assert not re.search(r"\| +(numpy|httpx|rich)\n", done.stderr)


@pytest.mark.parametrize("remote", [False, True])
def test_a_terminal_shows_progress_and_ctrl_c_cancels(server, remote):
    screen, terminal = pty.openpty()
    arguments = ["simulate", "--replications=1000000000", *[f"--url={server.base_url}"] * remote]
    with subprocess.Popen(
        [*COMMAND, *arguments],
        stderr=terminal,
        env=os.environ | {"TERM": "xterm"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # in case it is ignored
    ) as process:
        os.close(terminal)
        try:
            eventually(lambda: b"%" in os.read(screen, 4096))
            process.send_signal(signal.SIGINT)
            eventually(lambda: b"Cancelled." in os.read(screen, 2**16))
            assert process.wait(PATIENCE_SECONDS) == 130
        finally:
            process.kill()
            os.close(screen)
    if remote:
        assert server.get("/simulate").json()["jobs"][0]["status"] == "cancelled"
