"""Commands for whoever runs the store."""

from strongroom.cli.registry import argument, command
from strongroom.clock import iso
from strongroom.jobs import backup, billing, compact, fsck, gc, lifecycle, metrics, nightly, webhooks
from strongroom.jobs.mirror import Mirror
from strongroom.store import Store
from strongroom.units import parse_size
from strongroom.web.app import serve

VAULT = argument("vault")


@command("init", argument("--chunk-size", default="4M"))
def init(context, args):
    """make a store"""
    Store.create(context.folder, context.clock, chunk_size=parse_size(args.chunk_size))


@command("serve", argument("--host", default="127.0.0.1"), argument("--port", type=int, default=8470))
def run_server(context, args):
    """answer HTTP requests"""
    serve(context.store, args.host, args.port)


@command("changes", argument("--after", type=int, default=0), argument("--bucket"))
def changes(context, args):
    """print the feed"""
    cursor = args.after
    while True:
        page = context.session.changes(cursor, bucket=args.bucket, housekeeping=True)
        for change in page.changes:
            context.say(f"{change.seq} {iso(change.at)} {change.by} {change.kind} {change.bucket}/{change.key or ''}")
        if not page.more:
            return
        cursor = page.cursor


@command("lifecycle")
def run_lifecycle(context, args):
    """apply the lifecycle rules"""
    sweep = lifecycle.run(context.store)
    context.say(f"expired {sweep.expired}, archived {sweep.archived}, pruned {sweep.pruned}, aborted {sweep.aborted}")
    for reason in sweep.skipped:
        context.say(f"skipped: {reason}")


@command("hook deliver")
def deliver(context, args):
    """send the hooks what they have not had"""
    deliveries = webhooks.deliver(context.store)
    context.say(f"sent {deliveries.sent}")
    for failure in deliveries.failed:
        context.say(f"failed: {failure}")
    return 1 if deliveries.failed else 0


@command("compact")
def run_compact(context, args):
    """write a snapshot and shorten the journal"""
    result = compact.compact(context.store)
    context.say(f"snapshot at {result.seq}, removed {result.segments_removed} journal files")


@command("gc", argument("--dry-run", action="store_true"))
def run_gc(context, args):
    """free the space of unused content"""
    result = gc.collect(context.store, dry_run=args.dry_run)
    context.say(f"kept {result.kept} chunks, removed {result.removed}")


@command("fsck")
def run_fsck(context, args):
    """look for damage"""
    problems = fsck.check(context.store)
    for problem in problems:
        context.say(problem)
    return 1 if problems else 0


@command("nightly", argument("--vault"))
def run_nightly(context, args):
    """run the nightly jobs"""
    steps = nightly.run(context.store, args.vault)
    context.table((step.name, "ok" if step.ok else "FAILED", step.detail) for step in steps)
    return 0 if all(step.ok for step in steps) else 1


@command("mirror", argument("target"), argument("buckets", nargs="+"))
def mirror(context, args):
    """bring buckets of another store up to date"""
    progress = Mirror(context.store, Store.open(args.target, context.clock), args.buckets).run()
    context.say(f"copied {progress.copied}, deleted {progress.deleted}, retagged {progress.retagged}")


@command("backup take", VAULT, argument("--full", action="store_true"))
def take_backup(context, args):
    """add a set to a vault"""
    context.say(f"set {backup.backup(context.store, args.vault, full=args.full).number}")


@command("backup list", VAULT)
def list_backups(context, args):
    """list a vault's sets"""
    rows = []
    for entry in backup.sets(args.vault):
        rows.append((entry.number, "full" if entry.full else "incremental", iso(entry.taken)))
    context.table(rows)


@command("backup restore", VAULT, argument("--set", type=int, dest="number"))
def restore_backup(context, args):
    """make the store's folder from a set"""
    context.say(f"restored set {backup.restore(args.vault, context.folder, args.number).number}")


@command("backup prune", VAULT, argument("--keep", type=int, required=True))
def prune_backups(context, args):
    """remove old sets"""
    context.say(f"removed {len(backup.prune(args.vault, args.keep))} sets")


@command("statements", argument("month"))
def statements(context, args):
    """print a month's statements as CSV"""
    billing.write_csv(billing.statements(context.session, args.month), context.out)


@command("metrics")
def print_metrics(context, args):
    """print figures for monitoring"""
    context.out.write(metrics.render(context.store))
