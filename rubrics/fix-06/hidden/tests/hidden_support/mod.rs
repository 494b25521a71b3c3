#![allow(dead_code)]

use std::io::{self, Read};

use pastebin_lite::{serve, App, Config};

/// Not a whole second, so that rounding the clock shows.
pub const START: u64 = 1_741_000_000_750;

pub struct Reply {
    pub line: String,
    pub status: u16,
    pub body: String,
}

/// A client whose bytes arrive at most `piece` at a time. Unless it `closes`, reading past them would hang.
pub struct Client<'a> {
    pub bytes: &'a [u8],
    pub piece: usize,
    pub closes: bool,
}

impl Read for Client<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        assert!(self.closes || buffer.is_empty() || !self.bytes.is_empty(), "waited for bytes that are not due");
        let count = self.piece.min(buffer.len());
        self.bytes.read(&mut buffer[..count])
    }
}

/// A server whose rate limit stays out of the way.
pub fn app(quota_bytes: usize) -> App {
    App::new(Config { quota_bytes, burst: 100_000, ..Config::default() })
}

pub fn request(line: &str, body: &[u8]) -> Vec<u8> {
    [format!("{line} HTTP/1.1\r\nHost: paste\r\nContent-Length: {}\r\n\r\n", body.len()).as_bytes(), body].concat()
}

pub fn exchange(app: &mut App, input: &mut dyn Read, now: u64) -> Reply {
    let mut output = Vec::new();
    serve(app, input, &mut output, "192.0.2.1", now).unwrap();
    let text = String::from_utf8(output).unwrap();
    let (head, body) = text.split_once("\r\n\r\n").unwrap();
    Reply { line: head.lines().next().unwrap().to_string(), status: head[9..12].parse().unwrap(), body: body.to_string() }
}

pub fn send(app: &mut App, bytes: &[u8], piece: usize) -> Reply {
    exchange(app, &mut Client { bytes, piece, closes: false }, START)
}

pub fn call(app: &mut App, line: &str, body: &str, now: u64) -> Reply {
    exchange(app, &mut request(line, body.as_bytes()).as_slice(), now)
}

/// Uploads a paste at `START` and returns its path.
pub fn upload(app: &mut App, query: &str, text: &str) -> String {
    let reply = call(app, &format!("POST /pastes{query}"), text, START);
    assert_eq!(reply.status, 201, "uploading with {query:?}");
    format!("/pastes/{}", reply.body)
}
