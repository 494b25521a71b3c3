from support.gateway_fixtures import docker, keys_and_short_waits, local, sandbox

__all__ = ["docker", "keys_and_short_waits", "local", "sandbox"]
