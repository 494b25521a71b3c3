"""Lifecycle rules: docs/lifecycle.md."""

from strongroom import names
from strongroom.clock import DAY
from strongroom.errors import Invalid

PERIODS = ("expire_days", "history_days", "upload_days")


def check(rule):
    """Return a rule in its stored form."""
    if not isinstance(rule, dict):
        raise Invalid("a rule is a mapping")
    unknown = set(rule) - {"prefix", "tags", "archive_to", *PERIODS}
    if unknown:
        raise Invalid(f"a rule has no setting {sorted(unknown)[0]}")
    checked = {"prefix": rule.get("prefix", ""), "tags": names.check_tags(rule.get("tags"))}
    if not isinstance(checked["prefix"], str):
        raise Invalid("a prefix is text")
    for name in PERIODS:
        if name not in rule:
            continue
        if not isinstance(rule[name], int) or rule[name] < 1:
            raise Invalid(f"{name} is a whole number of days, at least 1")
        checked[name] = rule[name]
    if not any(name in checked for name in PERIODS):
        raise Invalid(f"a rule needs one of {', '.join(PERIODS)}")
    if "archive_to" in rule:
        if "expire_days" not in rule:
            raise Invalid("archive_to needs expire_days")
        names.check_bucket(rule["archive_to"])
        checked["archive_to"] = rule["archive_to"]
    return checked


def first_due(rules, period, key, tags, age):
    """Return the first rule under which something of this age is due, or None."""
    for rule in rules:
        if period not in rule or not key.startswith(rule["prefix"]):
            continue
        if rule["tags"].items() <= tags.items() and age >= rule[period] * DAY:
            return rule
    return None
