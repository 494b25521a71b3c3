"""Commands for buckets, people and hooks."""

import json

from strongroom import access
from strongroom.cli.registry import argument, command
from strongroom.errors import Invalid
from strongroom.names import split_path
from strongroom.units import format_size, parse_size

NAME = argument("name")


@command("bucket create", NAME, argument("--versioned", action="store_true"))
def create_bucket(context, args):
    """make a bucket"""
    context.session.create_bucket(args.name, versioned=args.versioned)


@command("bucket list")
def list_buckets(context, args):
    """list the buckets"""
    rows = []
    for name in context.session.buckets():
        info = context.session.bucket_info(name)
        quota = "-" if info.quota is None else format_size(info.quota)
        rows.append((name, info.owner, info.objects, format_size(info.used), quota))
    context.table(rows)


@command("bucket versioning", NAME)
def versioning(context, args):
    """keep every version from here on"""
    context.session.enable_versioning(args.name)


@command("bucket quota", NAME, argument("size", help="like 20G, or none"))
def quota(context, args):
    """limit a bucket's size"""
    size = None if args.size == "none" else parse_size(args.size)
    context.session.set_quota(args.name, size)


@command("bucket rules", NAME, argument("file", nargs="?"))
def rules(context, args):
    """show the lifecycle rules, or replace them with those in a JSON file"""
    if args.file is None:
        context.say(json.dumps(context.session.bucket_info(args.name).rules, indent=2))
        return
    with open(args.file, "rb") as file:
        try:
            wanted = json.load(file)
        except ValueError as error:
            raise Invalid(f"{args.file}: {error}") from None
    context.session.set_rules(args.name, wanted)


@command("bucket transfer", NAME, argument("owner"))
def transfer(context, args):
    """give a bucket to another user"""
    context.session.transfer_bucket(args.name, args.owner)


@command("bucket delete", NAME, argument("--force", action="store_true"))
def delete_bucket(context, args):
    """remove a bucket"""
    context.session.delete_bucket(args.name, force=args.force)


@command("hold", argument("path"), argument("--version"), argument("--lift", action="store_true"))
def hold(context, args):
    """place or lift a legal hold"""
    context.session.set_hold(*split_path(args.path), not args.lift, args.version)


@command("user add", NAME, argument("--admin", action="store_true"))
def add_user(context, args):
    """add a user and print their token"""
    context.say(context.session.add_user(args.name, admin=args.admin))


@command("user token", NAME)
def reset_token(context, args):
    """replace a user's token"""
    context.say(context.session.reset_token(args.name))


@command("user list")
def list_users(context, args):
    """list the users"""
    for name in context.session.users():
        context.say(name)


@command("user remove", NAME)
def remove_user(context, args):
    """remove a user"""
    context.session.remove_user(args.name)


@command("group set", NAME, argument("members", nargs="*"))
def set_group(context, args):
    """make a group or replace its members"""
    context.session.set_group(args.name, args.members)


@command("group list")
def list_groups(context, args):
    """list the groups"""
    context.table((name, " ".join(members)) for name, members in context.session.groups().items())


@command(
    "grant add",
    argument("subject"),
    argument("action", choices=access.ACTIONS),
    argument("resource"),
    argument("--deny", action="store_true"),
)
def add_grant(context, args):
    """allow or deny something"""
    context.say(context.session.grant(args.subject, args.action, args.resource, deny=args.deny))


@command("grant list", argument("bucket"))
def list_grants(context, args):
    """list a bucket's grants"""
    rows = []
    for grant in context.session.grants(args.bucket):
        rows.append((grant.id, "deny" if grant.deny else "allow", grant.subject, grant.action, grant.resource))
    context.table(rows)


@command("grant remove", argument("id"))
def remove_grant(context, args):
    """take a grant back"""
    context.session.revoke(args.id)


@command("hook add", argument("url"), argument("path"))
def add_hook(context, args):
    """send changes to a URL"""
    context.say(context.session.add_hook(args.url, *split_path(args.path)))


@command("hook list")
def list_hooks(context, args):
    """list the hooks"""
    context.table((hook.id, hook.owner, hook.scope, hook.url) for hook in context.session.hooks())


@command("hook remove", argument("id"))
def remove_hook(context, args):
    """remove a hook"""
    context.session.remove_hook(args.id)
