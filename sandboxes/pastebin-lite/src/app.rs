use crate::http::{Request, Response};
use crate::limiter::Limiter;
use crate::store::{Paste, Store};
use crate::Config;

const LISTED: usize = 10;

pub struct App {
    max_paste_bytes: usize,
    store: Store,
    limiter: Limiter,
}

impl App {
    pub fn new(config: Config) -> Self {
        App {
            max_paste_bytes: config.max_paste_bytes,
            store: Store::new(config.quota_bytes),
            limiter: Limiter::new(config.burst, config.uploads_per_minute),
        }
    }

    pub(crate) fn max_paste_bytes(&self) -> usize {
        self.max_paste_bytes
    }

    pub(crate) fn handle(&mut self, request: &Request, peer: &str, now: u64) -> Response {
        let segments: Vec<&str> = request.path.split('/').skip(1).collect();
        let result = match (request.method.as_str(), segments.as_slice()) {
            ("POST", ["pastes"]) => self.create(request, peer, now),
            ("GET", ["pastes"]) => Ok(self.list()),
            ("GET", ["pastes", id]) => self.find(id).map(|paste| Response::html(page(paste))),
            ("GET", ["pastes", id, "raw"]) => self.find(id).map(|paste| Response::text(200, paste.text.clone())),
            ("DELETE", ["pastes", id]) => self.delete(id),
            _ => Err(404),
        };
        result.unwrap_or_else(Response::status)
    }

    fn create(&mut self, request: &Request, peer: &str, now: u64) -> Result<Response, u16> {
        if request.body.is_empty() {
            return Err(400);
        }
        if !self.limiter.allow(peer, now) {
            return Err(429);
        }
        let title = request.param("title").unwrap_or("untitled").replace('+', " ");
        let id = self.store.insert(Paste { title, text: request.body.clone() }).ok_or(507u16)?;
        Ok(Response::text(201, id.to_string()))
    }

    fn list(&self) -> Response {
        Response::text(200, self.store.newest(LISTED).map(|(id, paste)| format!("{id} {}\n", paste.title)).collect())
    }

    fn find(&self, id: &str) -> Result<&Paste, u16> {
        let id = id.parse().map_err(|_| 404u16)?;
        self.store.get(id).ok_or(404)
    }

    fn delete(&mut self, id: &str) -> Result<Response, u16> {
        let id = id.parse().map_err(|_| 404u16)?;
        self.store.remove(id).map(|_| Response::status(204)).ok_or(404)
    }
}

fn page(paste: &Paste) -> String {
    format!("<!doctype html><title>{}</title><pre>{}</pre>", escape(&paste.title), escape(&paste.text))
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
