mod app;
mod http;
mod limiter;
mod store;

use std::io::{self, Read, Write};

pub use app::App;
use http::Response;

pub struct Config {
    pub max_paste_bytes: usize,
    pub quota_bytes: usize,
    pub burst: u64,
    pub uploads_per_minute: u64,
}

impl Default for Config {
    fn default() -> Self {
        Config { max_paste_bytes: 64 * 1024, quota_bytes: 16 * 1024 * 1024, burst: 5, uploads_per_minute: 6 }
    }
}

/// Answers one request and returns its line for the access log. `now` is in milliseconds since 1970.
pub fn serve(app: &mut App, input: &mut dyn Read, output: &mut dyn Write, peer: &str, now: u64) -> io::Result<String> {
    let (summary, response) = match http::read_request(input, app.max_paste_bytes()) {
        Ok(request) => (format!("{} {}", request.method, request.path), app.handle(&request, peer, now)),
        Err(status) => ("- -".to_string(), Response::status(status)),
    };
    response.write_to(output)?;
    let (hours, minutes, seconds) = (now / 3_600_000 % 24, now / 60_000 % 60, now / 1000 % 60);
    Ok(format!("{hours:02}:{minutes:02}:{seconds:02}.{:03} {peer} {summary} {}", now % 1000, response.status))
}
