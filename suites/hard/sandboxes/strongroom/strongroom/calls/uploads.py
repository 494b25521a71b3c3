"""Objects that arrive in parts, over hours or weeks."""

from dataclasses import asdict

from strongroom import access, names, receipts, versions
from strongroom.errors import Denied, Invalid
from strongroom.model import UploadInfo
from strongroom.storage.chunks import Content, digest_of

MAX_PARTS = 10_000


def describe(upload):
    return UploadInfo(
        id=upload.id,
        bucket=upload.bucket,
        key=upload.key,
        author=upload.author,
        started=upload.started,
        parts=sorted(int(number) for number in upload.parts),
        size=upload.size,
    )


def assemble(upload):
    """Return the content that an upload's parts make together."""
    numbers = sorted(int(number) for number in upload.parts)
    if not numbers or numbers != list(range(1, len(numbers) + 1)):
        raise Invalid("the parts must be numbered from 1, with none left out")
    parts = [upload.parts[str(number)] for number in numbers]
    etag = digest_of("".join(part["etag"] for part in parts).encode())[:32]
    chunks = [chunk for part in parts for chunk in part["chunks"]]
    return Content(upload.size, f"{etag}-{len(parts)}", chunks)


class UploadCalls:
    def _own_upload(self, state, upload_id):
        upload = state.upload(upload_id)
        access.require(state, self.user, access.WRITE, upload.bucket, upload.key)
        if upload.author != self.user and not access.is_admin(state, self.user):
            raise Denied(f"upload {upload_id} is someone else's")
        return upload

    def start_upload(self, bucket, key, *, content_type=None, tags=None):
        """Begin an upload, and return its id."""
        names.check_key(key)
        tags = names.check_tags(tags)
        content_type = names.content_type(key, content_type)
        with self._write() as tx:
            self._writable(tx.state, bucket, key)
            upload_id = tx.new_id("u")
            tx.emit(
                "upload_started",
                upload=upload_id,
                bucket=bucket,
                key=key,
                author=self.user,
                content_type=content_type,
                tags=tags,
            )
        return upload_id

    def upload_part(self, upload_id, number, data):
        """Store a part, in place of any with the same number, and return its ETag."""
        if not 1 <= number <= MAX_PARTS:
            raise Invalid(f"a part's number is from 1 to {MAX_PARTS}")
        with self._read() as state:
            self._own_upload(state, upload_id)
        content = self.store.chunks.store(data)
        with self._write() as tx:
            upload = self._own_upload(tx.state, upload_id)
            replaced = upload.parts.get(str(number), {"size": 0})
            versions.check_room(tx.state.bucket(upload.bucket), content.size - replaced["size"])
            tx.emit("part_added", upload=upload_id, number=number, part=asdict(content))
        return content.etag

    def complete_upload(self, upload_id, *, if_absent=False, request_id=None):
        """Make the parts the current version of the upload's key."""
        call = receipts.describe("complete", upload_id)
        with self._write() as tx:
            if earlier := receipts.recall(tx.state, request_id, call):
                return earlier
            upload = self._own_upload(tx.state, upload_id)
            bucket = tx.state.bucket(upload.bucket)
            versions.check_expectation(bucket, upload.key, None, if_absent)
            info = versions.add(tx, bucket, upload.key, assemble(upload), upload.content_type, dict(upload.tags))
            receipts.keep(tx, request_id, call, info)
        self._close_upload(upload_id)
        return info

    def abort_upload(self, upload_id):
        with self._read() as state:
            self._own_upload(state, upload_id)
        self._close_upload(upload_id)

    def _close_upload(self, upload_id):
        with self._write() as tx:
            if upload_id in tx.state.uploads:
                tx.emit("upload_closed", upload=upload_id)

    def uploads(self, bucket, prefix=""):
        """Describe the uploads that are under way, by key."""
        with self._read() as state:
            access.require_bucket(state, self.user, bucket)
            state.bucket(bucket)
            found = []
            for upload in state.uploads.values():
                if upload.bucket == bucket and upload.key.startswith(prefix):
                    found.append(describe(upload))
        return sorted(found, key=lambda info: (info.key, info.started))
