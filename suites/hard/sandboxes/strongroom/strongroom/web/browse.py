"""Routes that find things."""

import html
from urllib.parse import quote, urlencode

from strongroom.clock import iso
from strongroom.units import format_size
from strongroom.web.messages import json_response, text_response
from strongroom.web.routing import route

ROWS = 50


@route("GET", "/objects/<bucket>")
def list_objects(session, request, bucket):
    page = session.list(
        bucket,
        request.query.get("prefix", ""),
        delimiter=request.query.get("delimiter"),
        after=request.query.get("after"),
        limit=request.number("limit", 1000),
        deleted=request.flag("deleted"),
    )
    response = json_response(page)
    response.headers["X-Bucket-Bytes"] = str(session.bucket_info(bucket).used)
    return response


def _link(address, text):
    return f'<a href="{html.escape(address)}">{html.escape(text)}</a>'


def _row(*cells):
    return "<tr>" + "".join(f"<td>{cell}</td>" for cell in cells) + "</tr>"


@route("GET", "/browse/<bucket>")
def browse(session, request, bucket):
    prefix = request.query.get("prefix", "")
    about = session.bucket_info(bucket)
    page = session.list(bucket, prefix, delimiter="/", after=request.query.get("after"), limit=ROWS)
    lines = [
        "<!doctype html>",
        f"<title>{html.escape(bucket)}</title>",
        f"<h1>{html.escape(bucket)}/{html.escape(prefix)}</h1>",
        f"<p>{about.objects} objects in this bucket, {format_size(about.used)}</p>",
        "<table>",
    ]
    for folder in page.folders:
        lines.append(_row(_link("?" + urlencode({"prefix": folder}), folder[len(prefix) :]), "", ""))
    for info in page.objects:
        link = _link(f"/objects/{bucket}/{quote(info.key)}", info.key[len(prefix) :])
        lines.append(_row(link, format_size(info.size), iso(info.created)))
    lines.append("</table>")
    if page.next is not None:
        lines.append(_link("?" + urlencode({"prefix": prefix, "after": page.next}), "More"))
    return text_response("\n".join(lines), "text/html; charset=utf-8")


@route("GET", "/search")
def search(session, request):
    tags = {name.removeprefix("tag."): value for name, value in request.query.items() if name.startswith("tag.")}
    found = session.search(
        tags,
        bucket=request.query.get("bucket"),
        prefix=request.query.get("prefix", ""),
        limit=request.number("limit", 1000),
    )
    return json_response({"objects": found})


@route("GET", "/tag-values/<name>")
def tag_values(session, request, name):
    return json_response(session.tag_values(name))


@route("GET", "/buckets/<bucket>/uploads")
def uploads(session, request, bucket):
    return json_response({"uploads": session.uploads(bucket, request.query.get("prefix", ""))})


@route("GET", "/changes")
def changes(session, request):
    page = session.changes(
        request.number("after", 0),
        bucket=request.query.get("bucket"),
        limit=request.number("limit", 1000),
        housekeeping=request.flag("housekeeping"),
    )
    return json_response(page)
