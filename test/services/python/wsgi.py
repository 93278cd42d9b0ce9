"""A WSGI app for gunicorn, which needs no code for its shutdown."""
import time
from urllib.parse import parse_qs


def application(environ, start_response):
    if environ["PATH_INFO"] == "/slow":
        time.sleep(int(parse_qs(environ["QUERY_STRING"]).get("ms", [1000])[0]) / 1000)
    start_response("200 OK", [("Content-Length", "3")])
    return [b"ok\n"]
