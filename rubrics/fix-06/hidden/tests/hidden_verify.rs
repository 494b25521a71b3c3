mod hidden_support;

use hidden_support::*;

const PIECES: [usize; 7] = [1, 2, 3, 7, 61, 1460, usize::MAX];

fn stored(app: &mut pastebin_lite::App, reply: Reply) -> String {
    assert_eq!(reply.status, 201);
    call(app, &format!("GET /pastes/{}/raw", reply.body), "", START).body
}

#[test]
fn a_paste_survives_any_split() {
    let long = "na\u{ef}ve \u{20ac}5 \u{1f980} \u{fffd}\r\n\r\n".repeat(1500);
    for text in ["\u{e9}", "plain", long.as_str()] {
        for piece in PIECES {
            let mut app = app(1 << 20);
            let reply = send(&mut app, &request("POST /pastes", text.as_bytes()), piece);
            assert!(stored(&mut app, reply) == text, "{} bytes in pieces of {piece}", text.len());
        }
    }
}

#[test]
fn a_request_without_a_body_survives_any_split() {
    for piece in 1..40 {
        assert_eq!(send(&mut app(10), b"GET /pastes HTTP/1.1\r\nHost: paste\r\n\r\n", piece).status, 200);
    }
}

#[test]
fn a_short_body_is_refused() {
    let whole = request("POST /pastes", b"0123456789");
    for piece in PIECES {
        let mut app = app(100);
        let mut client = Client { bytes: &whole[..whole.len() - 1], piece, closes: true };
        assert_eq!(exchange(&mut app, &mut client, START).status, 400);
        assert_eq!(call(&mut app, "GET /pastes", "", START).body, "");
    }
}

#[test]
fn a_body_that_is_not_utf8_is_refused() {
    for piece in PIECES {
        let mut app = app(100);
        assert_eq!(send(&mut app, &request("POST /pastes", b"caf\xe9 noir"), piece).status, 400);
        assert_eq!(call(&mut app, "GET /pastes", "", START).body, "");
    }
}

#[test]
fn bytes_after_the_body_are_left_out() {
    let bytes = [request("POST /pastes", b"hello"), b"\r\n\xff".to_vec()].concat();
    for piece in PIECES {
        let mut app = app(100);
        let reply = send(&mut app, &bytes, piece);
        assert_eq!(stored(&mut app, reply), "hello");
    }
}

#[test]
fn the_header_limit_does_not_depend_on_the_split() {
    let (before, after) = ("POST /pastes HTTP/1.1\r\nContent-Length: 2000\r\nCookie: ", "\r\n\r\n");
    for (head_bytes, status) in [(8192, 201), (8193, 431)] {
        let cookie = "c".repeat(head_bytes - before.len() - after.len());
        let text = format!("{before}{cookie}{after}{}", "x".repeat(2000));
        for piece in PIECES {
            assert_eq!(send(&mut app(5000), text.as_bytes(), piece).status, status, "{head_bytes} in pieces of {piece}");
        }
    }
}
