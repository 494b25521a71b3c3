"""Commands for objects."""

import shutil

from strongroom.cli.registry import argument, command, parse_tags
from strongroom.clock import iso
from strongroom.jobs import folders, inventory, tarball
from strongroom.names import join_path, split_path
from strongroom.units import format_size, parse_duration

PATH = argument("path", help="bucket/key")
PREFIX = argument("path", help="bucket or bucket/prefix")
VERSION = argument("--version")
DELETE = argument("--delete", action="store_true")


@command("put", argument("file"), PATH, argument("--type"), argument("--tag", action="append"))
def put(context, args):
    """store a file"""
    with open(args.file, "rb") as file:
        info = context.session.put(*split_path(args.path), file, content_type=args.type, tags=parse_tags(args.tag))
    context.say(info.version)


@command("get", PATH, argument("file"), VERSION)
def get(context, args):
    """fetch an object"""
    reader = context.session.open(*split_path(args.path), args.version)
    with open(args.file, "wb") as file:
        shutil.copyfileobj(reader, file)


@command("ls", PREFIX, argument("--recursive", action="store_true"), argument("--deleted", action="store_true"))
def ls(context, args):
    """list objects and folders"""
    bucket, prefix = split_path(args.path)
    delimiter = None if args.recursive else "/"
    after = None
    while True:
        page = context.session.list(bucket, prefix, delimiter=delimiter, after=after, deleted=args.deleted)
        for name in sorted([*page.folders, *(info.key for info in page.objects)]):
            context.say(name)
        if page.next is None:
            return
        after = page.next


@command("du", PREFIX)
def du(context, args):
    """show the size of each folder"""
    sizes = context.session.folder_sizes(*split_path(args.path))
    context.table((folder or ".", count, format_size(size)) for folder, (count, size) in sorted(sizes.items()))


@command("history", PATH)
def history(context, args):
    """list an object's versions"""
    rows = []
    for info in context.session.history(*split_path(args.path)):
        size = "deleted" if info.marker else format_size(info.size)
        rows.append((info.version, iso(info.created), info.author, size, "held" if info.held else ""))
    context.table(rows)


@command("cp", PATH, argument("to"), VERSION)
def cp(context, args):
    """copy an object"""
    context.say(context.session.copy(*split_path(args.path), *split_path(args.to), version=args.version).version)


@command("mv", PATH, argument("to"))
def mv(context, args):
    """move an object"""
    context.say(context.session.move(*split_path(args.path), *split_path(args.to)).version)


@command("rm", PATH, argument("--recursive", action="store_true"), VERSION)
def rm(context, args):
    """delete an object or a prefix, or purge a version"""
    bucket, key = split_path(args.path)
    if args.version:
        context.session.purge(bucket, key, args.version)
    elif args.recursive:
        context.say(f"deleted {len(context.session.delete_prefix(bucket, key))}")
    else:
        context.session.delete(bucket, key)


@command("revert", PATH, argument("version"))
def revert(context, args):
    """make an earlier version current"""
    context.say(context.session.revert(*split_path(args.path), args.version).version)


@command("tag", PATH, argument("tags", nargs="*"), VERSION)
def tag(context, args):
    """replace an object's tags"""
    context.session.set_tags(*split_path(args.path), parse_tags(args.tags), args.version)


@command("find", argument("tags", nargs="+"), argument("--bucket"))
def find(context, args):
    """find objects by their tags"""
    for info in context.session.search(parse_tags(args.tags), bucket=args.bucket):
        context.say(join_path(info.bucket, info.key))


@command("duplicates", PREFIX)
def duplicates(context, args):
    """list objects that have the same content"""
    for keys in context.session.duplicates(*split_path(args.path)):
        context.say("\t".join(keys))


@command("share", PATH, VERSION, argument("--for", dest="lifetime", default="7d"))
def share(context, args):
    """make a link"""
    lifetime = parse_duration(args.lifetime)
    context.say(context.session.share(*split_path(args.path), version=args.version, lifetime=lifetime))


@command("unshare", argument("token"))
def unshare(context, args):
    """revoke a link"""
    context.session.revoke_link(args.token)


def _report(context, transfer):
    context.say(f"copied {len(transfer.copied)}, deleted {len(transfer.deleted)}, unchanged {transfer.unchanged}")


@command("push", argument("folder"), PREFIX, DELETE)
def push(context, args):
    """store the files of a folder that differ"""
    _report(context, folders.push(context.session, args.folder, *split_path(args.path), delete=args.delete))


@command("pull", PREFIX, argument("folder"), DELETE)
def pull(context, args):
    """fetch the objects that differ into a folder"""
    _report(context, folders.pull(context.session, args.folder, *split_path(args.path), delete=args.delete))


@command("export", PREFIX, argument("file"))
def export(context, args):
    """write objects to a tar file"""
    bucket, prefix = split_path(args.path)
    with open(args.file, "wb") as file:
        context.say(f"exported {tarball.export_tar(context.session, bucket, file, prefix)}")


@command("import", argument("file"), PREFIX)
def import_(context, args):
    """store the files of a tar file"""
    bucket, prefix = split_path(args.path)
    with open(args.file, "rb") as file:
        context.say(f"imported {len(tarball.import_tar(context.session, bucket, file, prefix))}")


@command("inventory", PREFIX)
def print_inventory(context, args):
    """print every version as CSV"""
    bucket, prefix = split_path(args.path)
    inventory.write_inventory(context.session, bucket, context.out, prefix)
