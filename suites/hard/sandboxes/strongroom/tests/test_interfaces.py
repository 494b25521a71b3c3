import io
import json
import os

from strongroom.cli.main import main
from strongroom.web.app import App
from tests.support import StoreTest


class Web(StoreTest):
    def setUp(self):
        super().setUp()
        self.token = self.root.reset_token("root")

    def request(self, method, address, body=b"", **headers):
        path, _, query = address.partition("?")
        environ = {
            "REQUEST_METHOD": method,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_LENGTH": str(len(body)),
            "HTTP_AUTHORIZATION": f"Bearer {self.token}",
            "wsgi.input": io.BytesIO(body),
            **headers,
        }
        statuses = []
        answer = b"".join(App(self.store)(environ, lambda status, headers: statuses.append(status)))
        return int(statuses[0][:3]), answer

    def test_put_and_range(self):
        self.assertEqual(self.request("PUT", "/objects/docs/a/b", b"twenty bytes of text")[0], 201)
        self.assertEqual(self.request("GET", "/objects/docs/a/b", HTTP_RANGE="bytes=-4"), (206, b"text"))
        self.assertEqual(json.loads(self.request("GET", "/objects/docs?delimiter=/")[1])["folders"], ["a/"])
        self.assertIn(b"1 objects", self.request("GET", "/browse/docs")[1])

    def test_link(self):
        self.root.put("docs", "a", b"1")
        path = json.loads(self.request("POST", "/links", b'{"bucket": "docs", "key": "a"}')[1])["path"]
        self.token = "nobody:x"
        self.assertEqual(self.request("GET", path), (200, b"1"))
        self.assertEqual(self.request("GET", "/objects/docs/a")[0], 403)


class CommandLine(StoreTest):
    def run_command(self, *words):
        out = io.StringIO()
        self.assertEqual(main(["--store", self.store.disk.root, *words], out, self.clock), 0)
        return out.getvalue()

    def test_a_day_in_the_life(self):
        self.root.put("docs", "a/b", b"1")
        self.run_command("cp", "docs/a/b", "docs/c")
        self.assertEqual(self.run_command("ls", "docs"), "a/\nc\n")
        self.assertEqual(self.run_command("inventory", "docs").count("current"), 2)
        self.assertNotIn("FAILED", self.run_command("nightly", "--vault", os.path.join(self.folder, "vault")))
        self.assertIn('strongroom_bucket_bytes{bucket="docs"} 2', self.run_command("metrics"))
        self.assertEqual(self.run_command("fsck"), "")
