use std::io::{self, Read, Write};

const MAX_HEAD_BYTES: usize = 8 * 1024;

pub struct Request {
    pub method: String,
    pub path: String,
    query: String,
    pub body: String,
}

impl Request {
    pub fn param(&self, name: &str) -> Option<&str> {
        let pairs = self.query.split('&').map(|pair| pair.split_once('=').unwrap_or((pair, "")));
        pairs.filter(|(key, _)| *key == name).map(|(_, value)| value).next()
    }
}

/// Reads one request. The error is the status to answer with.
pub fn read_request(input: &mut dyn Read, max_body: usize) -> Result<Request, u16> {
    let mut buffer = vec![0; MAX_HEAD_BYTES];
    let count = input.read(&mut buffer).map_err(|_| 400u16)?;
    let text = String::from_utf8_lossy(&buffer[..count]).into_owned();
    let (head, rest) = match text.split_once("\r\n\r\n") {
        Some(parts) => parts,
        None if count == MAX_HEAD_BYTES => return Err(431),
        None => return Err(400),
    };

    let (method, target, length) = parse_head(head).ok_or(400u16)?;
    if length > max_body {
        return Err(413);
    }

    let mut body = rest.to_string();
    while body.len() < length {
        let count = input.read(&mut buffer).map_err(|_| 400u16)?;
        body.push_str(&String::from_utf8_lossy(&buffer[..count]));
        if count < buffer.len() {
            break;
        }
    }

    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    Ok(Request { method: method.to_string(), path: path.to_string(), query: query.to_string(), body })
}

/// The method, the target and the length of the body.
fn parse_head(head: &str) -> Option<(&str, &str, usize)> {
    let mut lines = head.split("\r\n");
    let mut words = lines.next()?.split(' ');
    let (method, target) = (words.next()?, words.next()?);
    if !words.next()?.starts_with("HTTP/1.") {
        return None;
    }
    let mut length = 0;
    for line in lines {
        let (name, value) = line.split_once(':')?;
        if name.eq_ignore_ascii_case("content-length") {
            length = value.trim().parse().ok()?;
        }
    }
    Some((method, target, length))
}

pub struct Response {
    pub status: u16,
    content_type: &'static str,
    body: String,
}

impl Response {
    pub fn text(status: u16, body: String) -> Self {
        Response { status, content_type: "text/plain", body }
    }

    pub fn html(body: String) -> Self {
        Response { status: 200, content_type: "text/html", body }
    }

    pub fn status(status: u16) -> Self {
        Response::text(status, String::new())
    }

    pub fn write_to(&self, output: &mut dyn Write) -> io::Result<()> {
        write!(output, "HTTP/1.1 {} {}\r\n", self.status, reason(self.status))?;
        write!(output, "Content-Type: {}; charset=utf-8\r\n", self.content_type)?;
        write!(output, "Content-Length: {}\r\nConnection: close\r\n\r\n{}", self.body.len(), self.body)?;
        output.flush()
    }
}

fn reason(status: u16) -> &'static str {
    match status {
        200 => "OK",
        201 => "Created",
        204 => "No Content",
        400 => "Bad Request",
        404 => "Not Found",
        413 => "Content Too Large",
        429 => "Too Many Requests",
        431 => "Request Header Fields Too Large",
        507 => "Insufficient Storage",
        _ => "Unknown",
    }
}
