"""Services that exist only as the reports that they send, so that a test decides every hit."""

import json
import time

CALL = 0


def now():
    return time.time_ns() // 1000


def otlp(*reports):
    records = [
        {"eventName": "pawmark.report", "body": {"stringValue": json.dumps(it)}} for it in reports
    ]
    return json.dumps({"resourceLogs": [{"scopeLogs": [{"logRecords": records}]}]}).encode()


def module(*names):
    """Python source in which the nth function has its body on line 2n."""
    return "".join(f"def {name}():\n    return '{name} 1'\n" for name in names)


class Reporter:
    """Runs `NAME/app.py`, or any file that it is given."""

    def __init__(self, fleet, name, revision, baggage=False, skew=0, **more):
        self.fleet, self.name, self.baggage, self.skew = fleet, name, baggage, skew
        self.instance, self.number, self.sites = f"{name}-{now()}", 0, {}
        revision = {"id": revision, "folder": name, **more}
        self.origin = {"service": name, "revision": revision, "started": now() + skew}
        self.send()

    def report(self, **fields):
        self.number += not fields.get("is_heartbeat")
        return {
            "instance": self.instance,
            "origin": self.origin,
            "number": self.number - (not fields.get("is_heartbeat")),
            "until": now() + self.skew,
            "ready": self.origin["started"],
            "has_baggage": self.baggage,
            **fields,
        }

    def deliver(self, report):
        headers = {"content_type": "application/json"}
        if self.skew:
            headers["pawmark_sent"] = str(now() + self.skew)
        assert self.fleet.send("/v1/logs", otlp(report), **headers) == (200, b"{}")

    def send(self, **fields):
        self.deliver(self.report(**fields))

    def beat(self):
        self.send(is_heartbeat=True)

    def site(self, what):
        if what == CALL:
            return CALL
        if isinstance(what, str):
            lines = (self.fleet.root / self.name / "app.py").read_text().splitlines()
            line = lines.index(f"def {what}():") + 2
            what = {"file": f"/srv/{self.name}/app.py", "name": what, "lines": [line]}
        return self.sites.setdefault(json.dumps(what), len(self.sites) + 1)

    def hits(self, *sites, run=None, keeper=None, **fields):
        """A report that these were reached just now. A name is that of a function."""
        time = now() + self.skew
        hits = {"from": time, "to": time, "sites": [*map(self.site, sites)], **fields}
        hits |= {"test": run and run["id"], "keeper": keeper and self.site(keeper)}
        sites = [(number, json.loads(site)) for site, number in self.sites.items()]
        return self.report(hits=[hits], sites=sites)

    def hit(self, *sites, **options):
        self.deliver(self.hits(*sites, **options))
