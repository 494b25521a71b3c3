"""Objects to and from tar files."""

import json
import tarfile

from strongroom import access, names, versions
from strongroom.errors import Invalid, NoSuchKey

TYPE_HEADER = "STRONGROOM.type"
TAGS_HEADER = "STRONGROOM.tags"


def export_tar(session, bucket, file, prefix=""):
    """Write the current objects under a prefix to a tar stream. Return how many."""
    count = 0
    with tarfile.open(fileobj=file, mode="w|", format=tarfile.PAX_FORMAT) as archive:
        for info in session.walk(bucket, prefix):
            try:
                reader = session.open(bucket, info.key)
            except NoSuchKey:
                continue
            member = tarfile.TarInfo(info.key)
            member.size = reader.info.size
            member.mtime = reader.info.created
            member.pax_headers = {TYPE_HEADER: reader.info.content_type, TAGS_HEADER: json.dumps(reader.info.tags)}
            archive.addfile(member, reader)
            count += 1
    return count


def _stage(session, bucket, archive, prefix):
    staged = {}
    for member in archive:
        if not member.isfile():
            continue
        key = prefix + member.name.removeprefix("./")
        names.check_key(key)
        with session.store.engine.read() as state:
            access.require(state, session.user, access.WRITE, bucket, key)
            state.bucket(bucket)
        content_type = names.content_type(key, member.pax_headers.get(TYPE_HEADER))
        tags = names.check_tags(json.loads(member.pax_headers.get(TAGS_HEADER, "{}")))
        staged[key] = (session.store.chunks.store(archive.extractfile(member)), content_type, tags)
    return staged


def import_tar(session, bucket, file, prefix=""):
    """Store every file of a tar stream, or none. Of two with one key, the later counts. Return the keys."""
    try:
        with tarfile.open(fileobj=file, mode="r|*") as archive:
            staged = _stage(session, bucket, archive, prefix)
    except (tarfile.TarError, json.JSONDecodeError) as error:
        raise Invalid(f"the archive cannot be read: {error}") from None
    with session.store.engine.write(session.user) as tx:
        target = tx.state.bucket(bucket)
        growth = 0
        for key, (content, content_type, tags) in staged.items():
            access.require(tx.state, session.user, access.WRITE, bucket, key)
            growth += versions.growth_of(target, key, content.size)
            versions.add(tx, target, key, content, content_type, tags)
        versions.check_room(target, growth)
    return sorted(staged)
