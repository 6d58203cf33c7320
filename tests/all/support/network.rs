//! What a kubeconfig can lead to in place of the test cluster: another server, or a proxy.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{
        Arc, Mutex,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
};

use super::proxy::{self, Answer};

/// Another cluster, which refuses every request and counts them.
pub fn decoy() -> (String, Arc<AtomicUsize>) {
    let requests = Arc::new(AtomicUsize::new(0));
    let counter = requests.clone();
    let address = proxy::relay("", move |_| {
        counter.fetch_add(1, SeqCst);
        Answer::Status(418)
    });
    (format!("http://{address}"), requests)
}

/// Reads a client's opening, answers it, and gives it.
pub type Greet = fn(&mut TcpStream) -> String;

/// A proxy that leads only to `upstream`. Gives its address, and the last opening.
pub fn tunnel(upstream: &str, greet: Greet) -> (String, Arc<Mutex<String>>) {
    let (listener, seen) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(Mutex::new(String::new())));
    let (address, upstream, record) = (listener.local_addr().unwrap().to_string(), upstream.to_owned(), seen.clone());
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            *record.lock().unwrap() = greet(&mut client);
            let server = TcpStream::connect(&upstream).unwrap();
            for (mut from, mut to) in [(client.try_clone().unwrap(), server.try_clone().unwrap()), (server, client)] {
                std::thread::spawn(move || std::io::copy(&mut from, &mut to));
            }
        }
    });
    (address, seen)
}

pub fn greet_http(client: &mut TcpStream) -> String {
    let head = BufReader::new(&*client).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
    client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
    head
}

pub fn greet_socks(client: &mut TcpStream) -> String {
    let mut opening = Vec::new();
    // The method, the login and the connection are each accepted.
    for answer in [&[5, 2][..], &[1, 0], &[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]] {
        let mut message = [0; 512];
        let length = client.read(&mut message).unwrap();
        opening.extend_from_slice(&message[..length]);
        client.write_all(answer).unwrap();
    }
    String::from_utf8_lossy(&opening).into_owned()
}
