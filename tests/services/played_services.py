"""A loopback server that plays each service as it is documented, over one made-up city."""

import csv
import io
import json
import threading
import zipfile
from collections import deque
from dataclasses import dataclass, field
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

HOUR, DAY = 3600, 86400
KEY, EMAIL = "s3cret+Key/0123456789", "keeper@example.org"
SITES = {n: (37.70 + n * 37 % 13 / 100, -122.53 + n * 0.02) for n in range(1, 9)}
"""Latitude and longitude. Every service has these sites."""
BOX = "-122.55,37.69,-122.34,37.84"
WEST, EAST = "-122.55,37.69,-122.42,37.84", "-122.48,37.69,-122.34,37.84"  # 1 to 5, and 3 to 8.
AQS_CODES = {"88101": "Micrograms/cubic meter (LC)", "44201": "Parts per million"}
AIRDATA_NAMES = {"site_number": "Site Num", "date_gmt": "Date GMT", "time_gmt": "Time GMT"}


def seconds(text):
    time = datetime.fromisoformat(text)
    return int(time.replace(tzinfo=time.tzinfo or UTC).timestamp())


def written(second, form="%Y-%m-%dT%H:%M:%S+00:00"):
    return datetime.fromtimestamp(second, UTC).strftime(form)


def air(site, second):
    """The true value, which jumps from hour to hour, so that a NowCast is unlike it."""
    return 30.0 + 2 * site + 6 * (second // HOUR * 7 % 5)


def inside(west, south, east, north):
    return [
        site
        for site, (lat, lon) in SITES.items()
        if float(west) <= lon <= float(east) and float(south) <= lat <= float(north)
    ]


@dataclass
class Clock:
    time: float = seconds("2024-09-10T12:45")
    sleeps: list = field(default_factory=list)

    def sleep(self, wait):
        self.sleeps.append(round(wait, 3))
        self.time += wait


@dataclass
class Reply:
    body: object = ""
    status: int = 200
    headers: dict = field(default_factory=dict)
    is_cut: bool = False


@dataclass
class Request:
    path: str
    query: dict
    headers: object
    time: float


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, url = self.server, urlsplit(self.path)
        request = Request(url.path, dict(parse_qsl(url.query)), self.headers, server.clock.time)
        server.requests.append(request)
        reply = server.script.popleft() if server.script else None
        if reply is None:
            _, service, path = url.path.split("/", 2)
            reply = getattr(server, service)(path, request.query, request)
        reply = reply if isinstance(reply, Reply) else Reply(reply)
        body = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        body = body.replace(b"$URL", self.path.encode())
        self.send_response(reply.status)
        # Gateways echo the URL in headers, which httpcore logs.
        headers = {"Content-Length": len(body), "Content-Location": self.path} | reply.headers
        for name, value in headers.items():
            self.send_header(name, str(value).replace("$URL", self.path))
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if reply.is_cut else body)

    def log_message(self, *_):
        """Its own lines would hold the key."""


class Server(ThreadingHTTPServer):
    def __init__(self, clock):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.clock, self.requests = clock, []
        self.script = deque()
        """Replies to give first. None lets one request through."""
        self.air, self.sold, self.points = air, [], 0
        self.page, self.record_limit, self.restricted, self.stamp_offset = 1000, 15_000, (), 0
        threading.Thread(target=self.serve_forever, args=(0.001,), daemon=True).start()

    def readings(self, sites, start, stop, step=HOUR):
        """Those that have begun by now. `air` gives None for one that is missing."""
        times = range(-(-start // step) * step, min(stop, int(self.clock.time)), step)
        found = ((site, time, self.air(site, time)) for site in sites for time in times)
        return [reading for reading in found if reading[2] is not None]

    def purpleair(self, path, query, request):
        if request.headers["X-API-Key"] != KEY:
            return Reply({"error": "ApiKeyInvalidError", "description": "Not valid."}, 403)
        fields = query["fields"].split(",")
        if path == "sensors":
            if "show_only" in query:
                sites = [site for site in map(int, query["show_only"].split(",")) if site in SITES]
            else:
                sites = inside(*(query[name] for name in ("nwlng", "selat", "selng", "nwlat")))
            facts = {"date_created": seconds("2019-06-01T10:17"), "location_type": 0}
            known = {s: facts | {"latitude": SITES[s][0], "longitude": SITES[s][1]} for s in sites}
            reply = {"fields": ["sensor_index", *fields]}
            reply["data"] = [[site, *(known[site][name] for name in fields)] for site in sites]
        else:
            site, average = int(path.split("/")[1]), int(query["average"])
            start, stop = int(query["start_timestamp"]), int(query["end_timestamp"])
            if stop - start > {0: 2, 10: 3, 30: 7, 60: 14, 1440: 365}[average] * DAY:
                return Reply({"error": "InvalidTimestampSpanError"}, 400)
            rows = self.readings([site], start, stop, 60 * (average or 2))[::-1]  # Not sorted.
            self.sold += [(site, time, name) for _, time, _ in rows for name in fields]
            reply = {"sensor_index": site, "average": average, "fields": ["time_stamp", *fields]}
            reply["data"] = [
                [time, *(value * 1.5 if "pm2.5" in name else 45 for name in fields)]
                for _, time, value in rows
            ]
        self.points += 5 + 2 * len(fields) * len(reply["data"])
        return reply

    def aqs_rows(self, sites, code, first, last, hourly):
        rows, offset = [], 8 * HOUR
        for site, time, value in self.readings(sites, first, last + DAY, HOUR if hourly else DAY):
            value = self.air(site, time + offset) if hourly else value
            value /= 1000 if code == "44201" else 1
            row = {"state_code": "06", "county_code": "075", "site_number": f"{site:04}"}
            row |= {"parameter_code": code, "poc": 1, "units_of_measure": AQS_CODES[code]}
            row |= {"latitude": SITES[site][0], "longitude": SITES[site][1]}
            row["date_local"] = written(time, "%Y-%m-%d")
            if hourly:
                row |= {"time_local": written(time, "%H:%M"), "sample_measurement": value}
                row["date_gmt"], row["time_gmt"] = written(time + offset, "%Y-%m-%d %H:%M").split()
            else:
                row |= {"arithmetic_mean": value, "sample_duration": "24 HOUR"}
            rows.append(row)
        return rows

    def aqs(self, path, query, request):
        def failed(why):
            return Reply({"Header": [{"status": "Failed", "url": "$URL", "error": [why]}]}, 400)

        if (query["email"], query["key"]) != (EMAIL, KEY):
            return failed(f"Email and/or key are invalid: {query['email']}, {query['key']}.")
        if query["bdate"][:4] != query["edate"][:4]:
            return failed("bdate and edate must be in the same year.")
        if path.endswith("bySite"):
            sites = [int(query["site"])]
        else:
            sites = inside(*(query[name] for name in ("minlon", "minlat", "maxlon", "maxlat")))
        days = seconds(query["bdate"]), seconds(query["edate"])
        rows = self.aqs_rows(sites, query["param"], *days, path.startswith("sampleData"))
        status = "Success" if rows else "No data matched your selection"
        return {"Header": [{"status": status, "url": "$URL", "rows": len(rows)}], "Data": rows}

    def airdata(self, path, query, request):
        """Each year's file has only its first and last three days."""
        kind, code, year = path.removesuffix(".zip").split("_")
        if int(year) >= 2024:
            return Reply(b"<html>Not Found</html>", 404)
        rows = [
            {AIRDATA_NAMES.get(k, k.replace("_", " ").title()): v for k, v in row.items()}
            for first in (seconds(f"{year}-01-01"), seconds(f"{year}-12-29"))
            for row in self.aqs_rows(SITES, code, first, first + 2 * DAY, kind == "hourly")
        ]
        text, packed = io.StringIO(), io.BytesIO()
        writer = csv.DictWriter(text, rows[0] if rows else ["State Code"], quoting=csv.QUOTE_ALL)
        writer.writeheader()
        writer.writerows(rows)
        with zipfile.ZipFile(packed, "w") as archive:
            archive.writestr(path.replace(".zip", ".csv"), text.getvalue())
        return packed.getvalue()

    def airnow(self, path, query, request):
        if query["API_KEY"] != KEY:
            return Reply({"WebServiceError": [{"Message": "Invalid API key"}]}, 401)
        start, last = seconds(query["startDate"]), seconds(query["endDate"])
        rows = self.readings(inside(*query["BBOX"].split(",")), start, last + HOUR)
        if len(rows) > self.record_limit:
            message = "This query exceeds the record query limit. Please narrow the date range."
            return Reply({"WebServiceError": [{"Message": message}]}, 400)
        name, unit = {"PM25": ("PM2.5", "UG/M3"), "OZONE": ("OZONE", "PPB")}[query["parameters"]]
        return [
            {"Latitude": SITES[site][0], "Longitude": SITES[site][1], "Parameter": name}
            | {"UTC": written(time, "%Y-%m-%dT%H:%M"), "Unit": unit, "SiteName": "=1+1"}
            | {"Value": 1.0, "RawConcentration": value, "FullAQSCode": f"06075{site:04}"}
            for site, time, value in rows
        ]

    def openaq(self, path, query, request):
        if request.headers["X-API-Key"] != KEY:
            return Reply({"detail": "Invalid credentials"}, 401)
        parameters = [{"name": "pm25", "units": "µg/m³"}, {"name": "o3", "units": "ppb"}]
        kind, _, rest = path.partition("/")
        if kind == "locations":
            if rest and int(rest) not in SITES:
                return Reply({"detail": "Location not found"}, 404)
            results = [
                {"id": site, "isMonitor": True, "datetimeFirst": {"utc": "2016-03-06T19:00:00Z"}}
                | {"coordinates": dict(zip(("latitude", "longitude"), SITES[site], strict=True))}
                | {"sensors": [{"id": 10 * site + n, "parameter": parameters[n]} for n in (0, 1)]}
                for site in ([int(rest)] if rest else inside(*query["bbox"].split(",")))
            ]
        else:
            site, which = divmod(int(rest.split("/")[0]), 10)
            start, stop = seconds(query["datetime_from"]), seconds(query["datetime_to"])
            shift, form = self.stamp_offset, "%Y-%m-%dT%H:%M:%SZ"
            results = [
                {"value": value, "parameter": parameters[which], "coordinates": None}
                | {"period": {"interval": "01:00:00"} | ends, "summary": {"min": value}}
                for _, time, value in self.readings([site], start - HOUR, stop)
                if start < (end := time + shift + HOUR) <= stop
                for ends in [
                    {"datetimeFrom": {"utc": written(end - HOUR, form)}}
                    | {"datetimeTo": {"utc": written(end, form)}}
                ]
            ]
        limit, page = min(int(query.get("limit", 100)), self.page), int(query.get("page", 1))
        meta = {"page": page, "limit": limit, "found": f">{limit}"}
        return {"meta": meta, "results": results[(page - 1) * limit : page * limit]}

    def toar(self, path, query, request):
        if path.startswith("variables/"):
            ozone = path.endswith("o3")
            return {"id": 5 if ozone else 8, "units": "nmol mol-1" if ozone else "µg m-3"}
        if path == "search/":
            if "station_id" in query:
                sites = [int(query["station_id"])]
            else:
                south, west, north, east = query["bounding_box"].split(",")
                sites = inside(west, south, east, north)
            return [
                {"id": 100 * int(query["variable_id"]) + site, "sampling_frequency": "hourly"}
                | {"data_start_date": written(0), "data_end_date": written(self.clock.time)}
                | {"station": {"id": site, "coordinates": {"lat": lat, "lng": lon, "alt": -999}}}
                for site in sites[: None if query.get("limit") == "None" else 1]
                for lat, lon in [SITES[site]]
            ]
        site = int(path.rpartition("/")[2]) % 100
        if site in self.restricted and request.headers["AccessToken"] != KEY:
            return Reply({"detail": "Unauthorized."}, 401)
        first, last = map(seconds, query["daterange"].split(","))
        data = [
            {"datetime": written(time), "value": value}
            | {
                "flags": "OK validated QC passed"
                if value > 0
                else "erroneous validated flagged (1)"
            }
            for _, time, value in self.readings([site], first, last + 1)
        ]
        return {"metadata": {"id": site}, "data": data}
