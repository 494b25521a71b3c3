"""Routes for objects, uploads and links."""

from email.utils import formatdate
from urllib.parse import urlencode

from strongroom import names
from strongroom.clock import DAY
from strongroom.web.messages import Response, json_response
from strongroom.web.routing import route

BLOCK = 64 * 1024


def _headers(info):
    return {
        "Content-Type": info.content_type,
        "Content-Length": str(info.size),
        "ETag": f'"{info.etag}"',
        "Last-Modified": formatdate(info.created, usegmt=True),
        "Accept-Ranges": "bytes",
        "X-Version": info.version,
    }


def _blocks(reader):
    while block := reader.read(BLOCK):
        yield block


@route("GET", "/objects/<bucket>/<key...>")
def download(session, request, bucket, key):
    info = session.head(bucket, key, request.query.get("version"))
    headers = {**_headers(info), "X-Tags": urlencode(info.tags)}
    if request.etag("If-None-Match") == info.etag:
        return Response(304, {"ETag": headers["ETag"]})
    span = request.byte_range(info.size)
    if span is None:
        return Response(200, headers, _blocks(session.open(bucket, key, info.version)))
    start, end = span
    headers["Content-Length"] = str(end - start)
    headers["Content-Range"] = f"bytes {start}-{end - 1}/{info.size}"
    return Response(206, headers, _blocks(session.open(bucket, key, info.version, start=start, end=end)))


@route("PUT", "/objects/<bucket>/<key...>")
def upload(session, request, bucket, key):
    info = session.put(
        bucket,
        key,
        request.body,
        content_type=request.header("Content-Type"),
        tags=request.tags(),
        if_match=request.etag("If-Match"),
        if_absent=request.header("If-None-Match") == "*",
        request_id=request.header("X-Request-Id"),
    )
    return json_response(info, 201)


@route("DELETE", "/objects/<bucket>/<key...>")
def delete(session, request, bucket, key):
    if "version" in request.query:
        session.purge(bucket, key, request.query["version"])
    else:
        session.delete(bucket, key, if_match=request.etag("If-Match"))
    return Response()


@route("GET", "/history/<bucket>/<key...>")
def history(session, request, bucket, key):
    return json_response({"versions": session.history(bucket, key)})


@route("PUT", "/tags/<bucket>/<key...>")
def set_tags(session, request, bucket, key):
    session.set_tags(bucket, key, request.json(), request.query.get("version"))
    return Response()


@route("POST", "/copy")
def copy(session, request):
    body = request.json("from", "to")
    info = session.copy(
        *names.split_path(body["from"]),
        *names.split_path(body["to"]),
        version=body.get("version"),
        request_id=request.header("X-Request-Id"),
    )
    return json_response(info, 201)


@route("POST", "/move")
def move(session, request):
    body = request.json("from", "to")
    return json_response(session.move(*names.split_path(body["from"]), *names.split_path(body["to"])), 201)


@route("POST", "/uploads")
def start_upload(session, request):
    body = request.json("bucket", "key")
    upload_id = session.start_upload(
        body["bucket"],
        body["key"],
        content_type=body.get("content_type"),
        tags=body.get("tags"),
    )
    return json_response({"id": upload_id}, 201)


@route("PUT", "/uploads/<upload_id>")
def upload_part(session, request, upload_id):
    return json_response({"etag": session.upload_part(upload_id, request.number("part", 0), request.body)})


@route("POST", "/uploads/<upload_id>")
def complete_upload(session, request, upload_id):
    info = session.complete_upload(
        upload_id,
        if_absent=request.header("If-None-Match") == "*",
        request_id=request.header("X-Request-Id"),
    )
    return json_response(info, 201)


@route("DELETE", "/uploads/<upload_id>")
def abort_upload(session, request, upload_id):
    session.abort_upload(upload_id)
    return Response()


@route("POST", "/links")
def share(session, request):
    body = request.json("bucket", "key")
    lifetime = body.get("lifetime", 7 * DAY)
    token = session.share(body["bucket"], body["key"], version=body.get("version"), lifetime=lifetime)
    return json_response({"path": f"/links/{token}"}, 201)


@route("GET", "/links/<token>", public=True)
def follow_link(store, request, token):
    reader = store.open_link(token)
    return Response(200, _headers(reader.info), _blocks(reader))


@route("DELETE", "/links/<token>")
def revoke_link(session, request, token):
    session.revoke_link(token)
    return Response()
