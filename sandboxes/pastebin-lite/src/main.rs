use std::net::TcpListener;
use std::time::{Duration, SystemTime, UNIX_EPOCH};
use std::{env, io};

use pastebin_lite::{serve, App, Config};

fn main() -> io::Result<()> {
    let address = env::args().nth(1).unwrap_or_else(|| "127.0.0.1:8080".to_string());
    let listener = TcpListener::bind(address)?;
    let mut app = App::new(Config::default());
    loop {
        let (stream, peer) = listener.accept()?;
        stream.set_read_timeout(Some(Duration::from_secs(10)))?;
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        match serve(&mut app, &mut &stream, &mut &stream, &peer.ip().to_string(), now.as_millis() as u64) {
            Ok(line) => println!("{line}"),
            Err(error) => eprintln!("{peer}: {error}"),
        }
    }
}
