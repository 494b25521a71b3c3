"""The WSGI application."""

from socketserver import ThreadingMixIn
from wsgiref.simple_server import WSGIServer, make_server

from strongroom.errors import Denied, StoreError
from strongroom.web import admin, browse, objects, routing
from strongroom.web.messages import Request, error_response

HANDLERS = (admin, browse, objects)


class App:
    def __init__(self, store):
        self.store = store

    def _session(self, request):
        scheme, _, token = (request.header("Authorization") or "").partition(" ")
        if scheme != "Bearer":
            raise Denied("send Authorization: Bearer TOKEN")
        return self.store.authenticate(token)

    def _respond(self, environ):
        request = Request(environ)
        handler, arguments, public = routing.find(request.method, request.path)
        if public:
            return handler(self.store, request, **arguments)
        return handler(self._session(request), request, **arguments)

    def __call__(self, environ, start_response):
        try:
            response = self._respond(environ)
        except StoreError as error:
            response = error_response(error)
        start_response(response.status_line, list(response.headers.items()))
        if environ["REQUEST_METHOD"] == "HEAD":
            return []
        return response.body


class _Server(ThreadingMixIn, WSGIServer):
    daemon_threads = True


def serve(store, host, port):
    """Answer requests until interrupted. For production, give `App` to a real WSGI server."""
    with make_server(host, port, App(store), server_class=_Server) as server:
        server.serve_forever()
