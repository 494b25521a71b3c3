use std::collections::BTreeMap;

pub struct Paste {
    pub title: String,
    pub text: String,
}

/// Pastes by id. Ids rise, and none is used twice.
pub struct Store {
    pastes: BTreeMap<u64, Paste>,
    last_id: u64,
    used_bytes: usize,
    quota_bytes: usize,
}

impl Store {
    pub fn new(quota_bytes: usize) -> Self {
        Store { pastes: BTreeMap::new(), last_id: 1000, used_bytes: 0, quota_bytes }
    }

    /// The new id, or `None` when there is no room.
    pub fn insert(&mut self, paste: Paste) -> Option<u64> {
        if self.used_bytes + paste.text.len() > self.quota_bytes {
            return None;
        }
        self.used_bytes += paste.text.len();
        self.last_id += 1;
        self.pastes.insert(self.last_id, paste);
        Some(self.last_id)
    }

    pub fn get(&self, id: u64) -> Option<&Paste> {
        self.pastes.get(&id)
    }

    pub fn remove(&mut self, id: u64) -> Option<Paste> {
        let paste = self.pastes.remove(&id)?;
        self.used_bytes -= paste.text.len();
        Some(paste)
    }

    pub fn newest(&self, count: usize) -> impl Iterator<Item = (&u64, &Paste)> {
        self.pastes.iter().rev().take(count)
    }
}
