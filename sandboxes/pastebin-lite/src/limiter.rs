use std::collections::HashMap;

struct Bucket {
    tokens: u64,
    updated: u64,
}

/// A token bucket for each address.
pub struct Limiter {
    burst: u64,
    per_minute: u64,
    buckets: HashMap<String, Bucket>,
}

impl Limiter {
    pub fn new(burst: u64, per_minute: u64) -> Self {
        Limiter { burst, per_minute, buckets: HashMap::new() }
    }

    pub fn allow(&mut self, peer: &str, now: u64) -> bool {
        let bucket = self.buckets.entry(peer.to_string()).or_insert(Bucket { tokens: self.burst, updated: now });
        let earned = now.saturating_sub(bucket.updated) * self.per_minute / 60_000;
        bucket.tokens = self.burst.min(bucket.tokens + earned);
        bucket.updated = now;
        if bucket.tokens == 0 {
            return false;
        }
        bucket.tokens -= 1;
        true
    }
}
