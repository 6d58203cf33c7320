//! Stands between dunnage and the test cluster, to make the API server misbehave.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    process::{Child, Stdio},
    sync::{Arc, Mutex},
};

use serde_json::json;

use super::Sandbox;

pub enum Answer {
    Forward,
    Status(u16),
    /// With the status 200.
    Json(serde_json::Value),
    /// Never answers.
    Hang,
}

/// `kubectl proxy`, which does the TLS.
pub struct Proxy(Child);

impl Proxy {
    /// Writes `proxy.kubeconfig`. `decide` gets each request's first line, such as `GET /api HTTP/1.1`.
    pub fn start(sandbox: &Sandbox, decide: impl Fn(&str) -> Answer + Send + Sync + 'static) -> Self {
        let mut kubectl =
            sandbox.command("kubectl proxy --port=0").stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut announcement = String::new();
        BufReader::new(kubectl.stdout.as_mut().unwrap()).read_line(&mut announcement).unwrap();
        let address = relay(announcement.split_whitespace().last().unwrap(), decide);
        let cluster = json!({"name": "proxy", "cluster": {"server": format!("http://{address}")}});
        let context = json!({"name": "proxy", "context": {"cluster": "proxy", "user": "none"}});
        let config = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "proxy",
            "clusters": [cluster],
            "contexts": [context],
            "users": [{"name": "none", "user": {}}],
        });
        sandbox.write_exactly("proxy.kubeconfig", config.to_string());
        Self(kubectl)
    }

    /// Runs the command `line` once, just before the first request that `is_moment` picks goes through.
    pub fn interject(sandbox: &Sandbox, line: &str, is_moment: fn(&str) -> bool) -> Self {
        let command = Mutex::new(Some(sandbox.command(line)));
        Self::start(sandbox, move |request| {
            if is_moment(request) {
                command.lock().unwrap().take().map(|mut command| command.output());
            }
            Answer::Forward
        })
    }
}

/// Stands before any HTTP server of the test's. Gives its own address.
pub fn relay(upstream: &str, decide: impl Fn(&str) -> Answer + Send + Sync + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, upstream, decide) = (listener.local_addr().unwrap(), upstream.to_owned(), Arc::new(decide));
    std::thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let (decide, upstream) = (decide.clone(), upstream.clone());
            std::thread::spawn(move || serve(client, &upstream, &*decide));
        }
    });
    address.to_string()
}

fn reply(client: &mut TcpStream, code: u16, body: &str) -> std::io::Result<()> {
    let head = "Connection: close\r\nContent-Type: application/json\r\nContent-Length";
    write!(client, "HTTP/1.1 {code} Given\r\n{head}: {}\r\n\r\n{body}", body.len())
}

/// One request a connection.
fn serve(mut client: TcpStream, upstream: &str, decide: &dyn Fn(&str) -> Answer) -> std::io::Result<()> {
    let (mut reader, mut head) = (BufReader::new(client.try_clone()?), String::new());
    while reader.read_line(&mut head)? > 2 {}
    let length = head.to_lowercase().lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body)?;
    match decide(head.lines().next().unwrap_or_default()) {
        Answer::Forward => {
            let mut server = TcpStream::connect(upstream)?;
            server
                .write_all(&[format!("{}\r\nConnection: close\r\n\r\n", head.trim_end()).as_bytes(), &body].concat())?;
            std::io::copy(&mut server, &mut client).map(drop)
        }
        Answer::Status(code) => {
            let status = json!({
                "apiVersion": "v1",
                "kind": "Status",
                "status": "Failure",
                "code": code,
                "message": "the proxy says no",
            });
            reply(&mut client, code, &status.to_string())
        }
        Answer::Json(body) => reply(&mut client, 200, &body.to_string()),
        Answer::Hang => reader.read_to_end(&mut body).map(drop),
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
