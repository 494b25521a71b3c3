"""Routes for buckets, grants, hooks and statements."""

from strongroom.jobs import billing
from strongroom.web.messages import Response, json_response
from strongroom.web.routing import route


@route("GET", "/health", public=True)
def health(store, request):
    store.head()
    return json_response({"ok": True})


@route("GET", "/buckets")
def buckets(session, request):
    return json_response({"buckets": session.buckets()})


@route("PUT", "/buckets/<bucket>")
def create_bucket(session, request, bucket):
    session.create_bucket(bucket, versioned=request.flag("versioned"))
    return json_response(session.bucket_info(bucket), 201)


@route("GET", "/buckets/<bucket>")
def bucket_info(session, request, bucket):
    return json_response(session.bucket_info(bucket))


@route("DELETE", "/buckets/<bucket>")
def delete_bucket(session, request, bucket):
    session.delete_bucket(bucket, force=request.flag("force"))
    return Response()


@route("PUT", "/buckets/<bucket>/rules")
def set_rules(session, request, bucket):
    session.set_rules(bucket, request.json("rules")["rules"])
    return Response()


@route("GET", "/buckets/<bucket>/grants")
def grants(session, request, bucket):
    return json_response({"grants": session.grants(bucket)})


@route("POST", "/grants")
def grant(session, request):
    body = request.json("subject", "action", "resource")
    grant_id = session.grant(body["subject"], body["action"], body["resource"], deny=body.get("deny", False))
    return json_response({"id": grant_id}, 201)


@route("DELETE", "/grants/<grant_id>")
def revoke(session, request, grant_id):
    session.revoke(grant_id)
    return Response()


@route("GET", "/hooks")
def hooks(session, request):
    return json_response({"hooks": session.hooks()})


@route("POST", "/hooks")
def add_hook(session, request):
    body = request.json("url", "bucket")
    return json_response({"id": session.add_hook(body["url"], body["bucket"], body.get("prefix", ""))}, 201)


@route("DELETE", "/hooks/<hook_id>")
def remove_hook(session, request, hook_id):
    session.remove_hook(hook_id)
    return Response()


@route("GET", "/statements/<owner>/<month>")
def statement(session, request, owner, month):
    return json_response(billing.statement(session, owner, month))
