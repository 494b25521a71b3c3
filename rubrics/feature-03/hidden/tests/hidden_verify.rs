mod hidden_support;

use hidden_support::*;

const MINUTE: u64 = 60_000;

#[test]
fn a_paste_expires_exactly_on_time() {
    for minutes in [1, 90, 10_080] {
        let mut app = app(100);
        let get = format!("GET {}/raw", upload(&mut app, &format!("?title=t&ttl={minutes}"), "secret"));
        assert_eq!(call(&mut app, &get, "", START + minutes * MINUTE - 1).body, "secret");
        assert_eq!(call(&mut app, &get, "", START + minutes * MINUTE).line, "HTTP/1.1 410 Gone");
    }
}

#[test]
fn every_route_answers_gone_and_keeps_doing_so() {
    for first in 0..3 {
        let mut app = app(100);
        let path = upload(&mut app, "?ttl=1", "secret");
        let lines = [format!("GET {path}"), format!("GET {path}/raw"), format!("DELETE {path}")];
        for step in 0..7 {
            let (line, now) = (&lines[(first + step) % 3], START + MINUTE + step as u64 * 100_000 * MINUTE);
            let reply = call(&mut app, line, "", now);
            assert_eq!(reply.status, 410, "{line}");
            assert!(!reply.body.contains("secret"));
            assert_eq!(call(&mut app, "POST /pastes", "x", now).status, 201);
        }
    }
}

#[test]
fn a_paste_deleted_in_time_is_not_found() {
    let mut app = app(4);
    let path = upload(&mut app, "?ttl=1", "four");
    assert_eq!(call(&mut app, &format!("DELETE {path}"), "", START + 5).status, 204);
    assert_eq!(call(&mut app, &format!("GET {path}"), "", START + MINUTE).status, 404);
    assert_eq!(call(&mut app, "POST /pastes", "four", START + MINUTE).status, 201);
    assert_eq!(call(&mut app, "POST /pastes", "x", START + MINUTE).status, 507);
}

#[test]
fn a_bad_ttl_stores_nothing() {
    let mut app = app(100);
    for query in ["ttl=0", "ttl=10081", "ttl=-1", "ttl=+5", "ttl=1.5", "ttl=5m", "ttl=", "ttl", "ttl=99999999999999999999"] {
        assert_eq!(call(&mut app, &format!("POST /pastes?{query}"), "x", START).status, 400, "{query}");
    }
    assert_eq!(call(&mut app, "GET /pastes", "", START).body, "");
}

#[test]
fn the_listing_fills_up_with_live_pastes() {
    let mut app = app(100);
    for query in ["?ttl=2"; 11].into_iter().chain(["?ttl=1"; 3]) {
        upload(&mut app, query, "x");
    }
    let expected: String = (1002..=1011).rev().map(|id| format!("{id} untitled\n")).collect();
    assert_eq!(call(&mut app, "GET /pastes", "", START + MINUTE).body, expected);
}

#[test]
fn expiry_frees_the_quota_once() {
    let mut app = app(10);
    upload(&mut app, "?ttl=5", "1234");
    let path = upload(&mut app, "?ttl=1", "123456");
    assert_eq!(call(&mut app, "POST /pastes", "x", START + MINUTE - 1).status, 507);
    assert_eq!(call(&mut app, "POST /pastes", "abcdef", START + MINUTE).status, 201);
    assert_eq!(call(&mut app, &format!("DELETE {path}"), "", START + MINUTE).status, 410);
    assert_eq!(call(&mut app, "POST /pastes", "x", START + MINUTE).status, 507);
}
