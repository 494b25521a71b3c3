from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    workers: int = 4
    render_ms: int = 100
    max_depth: int = 400
    lease_ms: int = 30_000
    max_deliveries: int = 3
    redelivery_ms: int = 1_000
    request_timeout_ms: int = 2_000
    request_tries: int = 3
    request_pause_ms: int = 250
