"""What the operator sees of each leg and destination, with a stock driver at the other end."""
import json
import os
import pathlib
import re
import shutil

import pytest

from bed.peer import udp
from bed.process import run, wait
from bed.switch import DATA, SECOND

PROMETHEUS = pathlib.Path(__file__).resolve().parents[2] / "deploy/prometheus"


def by_address(host, table):
    report = json.loads(host.tool("stat", "--json", "--interval", "1ms").stdout)
    return {row["address"]: row for row in report[table]}


def leg_problems(host):
    done = host.tool("status", "--json", "--stall", "60s")
    problems = json.loads(done.stdout)["problems"]
    assert done.returncode == bool(problems)
    return problems


def test_a_dead_leg_is_named_and_comes_back(bed):
    host = bed.ramjet
    a, b = host.endpoint(DATA), host.endpoint(SECOND)
    subscription = host.libramjet.subscribe(udp(control_mode="manual", alias="feed"), stream=90)
    publication = bed.stock.java.publish(udp(control_mode="manual"), stream=90)
    for address in a, b:
        subscription.add(udp(endpoint=address))
    publication.add(udp(endpoint=b))
    publication.deliver(100, subscription)
    wait(lambda: leg_problems(host) == [f"the leg {a} on port0 (feed) is silent"], "an unheard leg")
    publication.add(udp(endpoint=a))
    wait(lambda: not leg_problems(host), "both legs to flow")
    publication.deliver(100, subscription)

    bed.switch.drop(bed.stock)
    publication.deliver(100, subscription)
    wait(lambda: leg_problems(host) == [f"the leg {a} on port0 of stream 90 (feed) is silent"],
         "a silent leg")
    assert host.tool("status", "--stall", "60s", "--ignore-legs").returncode == 0
    legs = by_address(host, "legs")
    assert legs[a]["lag_bytes"] > 0 and legs[a]["heard_age_ns"] >= 400e6
    assert legs[b]["path"] == "port1" and legs[b]["source"].startswith(bed.stock.address(SECOND))
    assert legs[b]["first_share"] > 0.5 and legs[a]["bytes"] < legs[b]["bytes"]
    page = host.tool("stat", "--interval", "1ms").stdout
    assert "1 of 2 DOWN" in page and re.search(rf"{a} +90 .* silent ", page)
    assert re.search(rf'^ramjet_leg_down{{.*address="{a}"}} 1$',
                     host.tool("stat", "--prometheus").stdout, re.MULTILINE)

    bed.switch.clear()
    publication.deliver(100, subscription)
    wait(lambda: not leg_problems(host), "the leg to come back")
    assert by_address(host, "legs")[a]["gaps"] >= 1


def test_the_sender_names_the_lossy_link(bed):
    host = bed.ramjet
    lossy, sound, dead = (bed.stock.endpoint(network) for network in (DATA, SECOND, SECOND))
    subscriptions = [bed.stock.java.subscribe(udp(endpoint=address)) for address in (lossy, sound)]
    channel = udp(control_mode="manual", fc="min,g:/2")
    publication = host.libramjet.publish(channel)
    for address in dead, sound, lossy:
        publication.add(udp(endpoint=address))
    bed.switch.lose(host, percent=10)
    publication.deliver(500, *subscriptions)
    rows = by_address(host, "destinations")
    assert list(rows)[0] == lossy and rows[lossy]["path"] == "port0"
    assert rows[lossy]["naks"] >= rows[lossy]["repairs"] > rows[sound]["repairs"]
    assert rows[lossy]["repair_bytes"] > 0 and rows[sound]["lag_bytes"] >= 0
    assert (rows[dead]["is_silent"], rows[dead]["heard_age_ns"], rows[dead]["channel"]) == \
        (True, None, channel)
    assert re.search(f"DESTINATION .*\n{lossy} ", host.tool("stat", "--interval", "1ms").stdout)


@pytest.mark.skipif(not shutil.which("promtool") and os.environ.get("CI") != "true",
                    reason="promtool is missing; deploy/quickstart.sh test fetches it")
def test_the_alerts_and_the_dashboard_name_only_what_is_exported(bed, tmp_path):
    host = bed.ramjet
    address = udp(endpoint=host.endpoint())
    subscription = host.libramjet.subscribe(udp(control_mode="manual"))
    subscription.add(address)
    publication = bed.ramjet2.libramjet.publish(udp(control_mode="manual"))
    publication.add(address)
    bed.switch.lose(bed.ramjet2, percent=10)
    publication.deliver(200, subscription)
    publication.trickle()
    wait(lambda: any(leg.get("lag_ns") is not None for leg in by_address(host, "legs").values()),
         "a sample of lag")
    scrapes = [each.tool("stat", "--prometheus").stdout for each in (host, bed.ramjet2)]
    publication.send(0)
    for scrape in scrapes:
        run("promtool", "check", "metrics", stdin=scrape)
        assert len(set(re.findall(r'ramjet_agent_cycle_seconds_count{agent="(\w+)"} [1-9]',
                                  scrape))) == 3
    assert re.search(r"^ramjet_repair_time_seconds_count [1-9]", scrapes[0], re.MULTILINE)

    labels = {}
    for name, text in re.findall(r"^(ramjet_\w+)(\S*{.*})? ", "".join(scrapes), re.MULTILINE):
        labels.setdefault(name, {"instance"}).update(re.findall(r'[{,](\w+)="', text))
    for file in PROMETHEUS.iterdir():
        assert set(re.findall(r"ramjet_\w+", file.read_text())) <= set(labels), file
    dashboard = json.loads((PROMETHEUS / "grafana-dashboard.json").read_text())
    targets = [target for panel in dashboard["panels"] for target in panel.get("targets", [])]
    for target in targets:
        name = re.search(r"ramjet_\w+", target["expr"])[0]
        assert set(re.findall(r"{{(\w+)}}", target.get("legendFormat", ""))) <= labels[name], target
    rules = [{"record": f"panel:{index}", "expr": target["expr"].replace("$__rate_interval", "1m")}
             for index, target in enumerate(targets)]
    (tmp_path / "rules").write_text(json.dumps({"groups": [{"name": "all", "rules": rules}]}))
    assert f"{len(targets)} rules found" in run("promtool", "check", "rules", tmp_path / "rules")
