//! The fault proxy, before a server that echoes lines.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use regrant_testcontainers::proxy::{Fault, Proxy};

/// A proxy before a server that echoes lines on this many connections, and the lines that the
/// server has received.
fn echo(connections: usize) -> (Proxy, Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let proxy = Proxy::start(listener.local_addr().unwrap().port()).unwrap();
    let (sender, received) = mpsc::channel();
    thread::spawn(move || {
        for stream in listener.incoming().take(connections).flatten() {
            for line in BufReader::new(&stream).lines().map_while(Result::ok) {
                let _ = sender.send(line.clone());
                let _ = (&stream).write_all(format!("{line}\n").as_bytes());
            }
        }
    });
    (proxy, received)
}

fn connect(proxy: &Proxy) -> TcpStream {
    TcpStream::connect(("127.0.0.1", proxy.port())).unwrap()
}

fn is_echoed(mut stream: &TcpStream, line: &str) -> bool {
    let mut answer = String::new();
    let sent = stream.write_all(format!("{line}\n").as_bytes());
    sent.and_then(|()| BufReader::new(stream).read_line(&mut answer))
        .is_ok()
        && answer.trim_end() == line
}

#[test]
fn a_cut_loses_either_the_request_or_its_answer() {
    for (fault, expected) in [(Fault::CutBefore, "1 2 4"), (Fault::CutAfter, "1 2 3 4")] {
        let (proxy, received) = echo(2);
        let first = connect(&proxy);
        assert!(is_echoed(&first, "1"));
        proxy.inject(2, fault);
        proxy.inject(9, fault);
        assert!(is_echoed(&first, "2"));
        assert!(!is_echoed(&first, "3"));
        assert!(is_echoed(&connect(&proxy), "4"));
        assert_eq!(received.iter().collect::<Vec<_>>().join(" "), expected);
        assert_eq!((proxy.requests(), proxy.clear_faults()), (4, 1));
    }
}

#[test]
fn a_long_request_counts_once_and_arrives_whole_before_a_cut() {
    let (proxy, received) = echo(1);
    let (stream, long) = (connect(&proxy), "x".repeat(3_000_000));
    proxy.inject(2, Fault::CutAfter);
    assert!(is_echoed(&stream, &long));
    assert!(!is_echoed(&stream, &long));
    assert_eq!(
        received.iter().map(|line| line.len()).collect::<Vec<_>>(),
        [long.len(); 2]
    );
    assert_eq!(proxy.requests(), 2);
}

#[test]
fn a_delay_adds_to_the_latency() {
    let (proxy, _) = echo(1);
    proxy.set_latency(Duration::from_millis(40));
    proxy.inject(1, Fault::Delay(Duration::from_millis(60)));
    let start = Instant::now();
    assert!(is_echoed(&connect(&proxy), "late"));
    assert!(start.elapsed() >= Duration::from_millis(100));
}

#[test]
fn a_client_that_has_finished_sending_is_still_answered() {
    let (proxy, _) = echo(1);
    let mut stream = connect(&proxy);
    stream.write_all(b"last\n").unwrap();
    stream.shutdown(Shutdown::Write).unwrap();
    assert_eq!(io::read_to_string(stream).unwrap(), "last\n");
}

#[tokio::test]
async fn dropping_the_proxy_closes_its_connections() {
    let (proxy, _) = echo(1);
    let mut stream = connect(&proxy);
    assert!(is_echoed(&stream, "1"));
    drop(proxy);
    assert_eq!(stream.read(&mut [0]).unwrap(), 0);
}
