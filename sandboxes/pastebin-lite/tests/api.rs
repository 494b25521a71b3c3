use pastebin_lite::{serve, App, Config};

fn call(app: &mut App, line: &str, body: &str) -> String {
    let request = format!("{line} HTTP/1.1\r\nContent-Length: {}\r\n\r\n{body}", body.len());
    let mut output = Vec::new();
    serve(app, &mut request.as_bytes(), &mut output, "192.0.2.1", 0).unwrap();
    String::from_utf8(output).unwrap()
}

#[test]
fn a_paste_can_be_read_back() {
    let mut app = App::new(Config::default());
    assert!(call(&mut app, "POST /pastes?title=a+note", "hello").ends_with("1001"));
    assert!(call(&mut app, "GET /pastes/1001/raw", "").ends_with("\r\n\r\nhello"));
    assert!(call(&mut app, "GET /pastes", "").ends_with("1001 a note\n"));
}

#[test]
fn a_deleted_paste_is_not_found() {
    let mut app = App::new(Config::default());
    call(&mut app, "POST /pastes", "hello");
    assert!(call(&mut app, "DELETE /pastes/1001", "").starts_with("HTTP/1.1 204"));
    assert!(call(&mut app, "GET /pastes/1001", "").starts_with("HTTP/1.1 404"));
}

#[test]
fn a_flood_is_limited() {
    let mut app = App::new(Config { burst: 1, ..Config::default() });
    call(&mut app, "POST /pastes", "one");
    assert!(call(&mut app, "POST /pastes", "two").starts_with("HTTP/1.1 429"));
}
