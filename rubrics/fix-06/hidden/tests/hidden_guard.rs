mod hidden_support;

use hidden_support::*;
use pastebin_lite::{App, Config};

#[test]
fn a_plain_paste_is_kept_for_good() {
    let mut app = app(1000);
    let path = upload(&mut app, "?title=a+<b>", "1 < 2\r\n\r\n\u{fffd} caf\u{e9}\n");
    let years_later = START + 100_000_000_000;
    assert_eq!(call(&mut app, &format!("GET {path}/raw"), "", years_later).body, "1 < 2\r\n\r\n\u{fffd} caf\u{e9}\n");
    assert!(call(&mut app, &format!("GET {path}"), "", years_later).body.contains("a &lt;b&gt;</title><pre>1 &lt; 2"));
}

#[test]
fn the_listing_has_the_ten_newest() {
    let mut app = app(1000);
    for _ in 0..12 {
        upload(&mut app, "", "x");
    }
    let expected: String = (1003..=1012).rev().map(|id| format!("{id} untitled\n")).collect();
    assert_eq!(call(&mut app, "GET /pastes", "", START).body, expected);
}

#[test]
fn deleting_frees_the_quota() {
    let mut app = app(10);
    let path = upload(&mut app, "", "0123456789");
    assert_eq!(call(&mut app, "POST /pastes", "x", START).status, 507);
    assert_eq!(call(&mut app, &format!("DELETE {path}"), "", START).status, 204);
    assert_ne!(upload(&mut app, "", "0123456789"), path);
    for line in [format!("GET {path}"), format!("DELETE {path}"), "GET /pastes/7".into(), "GET /pastes/x".into()] {
        assert_eq!(call(&mut app, &line, "", START).status, 404, "{line}");
    }
}

#[test]
fn the_largest_paste_fits_and_a_larger_one_is_refused_unread() {
    let mut app = app(1 << 20);
    assert_eq!(send(&mut app, &request("POST /pastes", &[b'x'; 65_536]), usize::MAX).status, 201);
    assert_eq!(send(&mut app, b"POST /pastes HTTP/1.1\r\ncontent-length: 65537\r\n\r\n", usize::MAX).status, 413);
}

#[test]
fn oversized_headers_are_refused() {
    let endless = format!("GET /pastes HTTP/1.1\r\nCookie: {}", "x".repeat(100_000));
    assert_eq!(send(&mut app(10), endless.as_bytes(), usize::MAX).status, 431);
}

#[test]
fn malformed_requests_are_refused() {
    for text in ["", "hello\r\n\r\n", "GET /pastes HTTP/1.1\r\n", "POST /pastes HTTP/1.1\r\nContent-Length: x\r\n\r\n"] {
        assert_eq!(exchange(&mut app(10), &mut text.as_bytes(), START).status, 400, "{text:?}");
    }
    assert_eq!(call(&mut app(10), "POST /pastes", "", START).status, 400);
}

#[test]
fn uploads_are_limited_and_reads_are_not() {
    let mut app = App::new(Config::default());
    let statuses: Vec<u16> = (0..6).map(|_| call(&mut app, "POST /pastes", "x", START).status).collect();
    assert_eq!(statuses, [201, 201, 201, 201, 201, 429]);
    assert_eq!(send(&mut app, b"GET /pastes HTTP/1.1\r\n\r\n", usize::MAX).status, 200);
    assert_eq!(call(&mut app, "POST /pastes", "x", START + 10_000).status, 201);
}
