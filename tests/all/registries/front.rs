//! An HTTP server before a real registry, which may answer in its place or change its answers.

use std::{
    collections::BTreeMap,
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
};

use serde_json::json;

/// A request or a reply.
#[derive(Clone, Default)]
pub struct Message {
    /// Such as `GET /v2/ HTTP/1.1`.
    first_line: String,
    /// By their names in lower case.
    pub headers: BTreeMap<String, String>,
    pub body: Vec<u8>,
}

impl Message {
    pub fn reply(status: u16, body: &str) -> Self {
        Self { first_line: format!("HTTP/1.1 {status} Given"), body: body.into(), ..Self::default() }
    }

    pub fn error(status: u16, code: &str) -> Self {
        Self::reply(status, &json!({"errors": [{"code": code, "message": "as the test says"}]}).to_string())
    }

    pub fn with(mut self, header: &str, value: &str) -> Self {
        self.headers.insert(header.into(), value.into());
        self
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", String::as_str)
    }

    /// A request's path, or a reply's status.
    pub fn target(&self) -> &str {
        self.first_line.split(' ').nth(1).unwrap_or_default()
    }

    pub fn is(&self, method: &str, part_of_path: &str) -> bool {
        self.first_line.starts_with(method) && self.target().contains(part_of_path)
    }

    pub fn repository(&self) -> String {
        self.target().split('/').skip(2).take(2).collect::<Vec<_>>().join("/")
    }

    fn read(stream: &TcpStream, is_reply: bool) -> std::io::Result<Self> {
        let (mut reader, mut message) = (BufReader::new(stream), Self::default());
        let mut lines = (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
        message.first_line = lines.next().unwrap_or_default();
        message.headers = lines
            .filter_map(|line| line.split_once(": ").map(|(name, value)| (name.to_lowercase(), value.into())))
            .collect();
        let length = if is_reply { u64::MAX } else { message.header("content-length").parse().unwrap_or(0) };
        reader.take(length).read_to_end(&mut message.body)?;
        Ok(message)
    }

    fn write(&self, mut stream: &TcpStream) -> std::io::Result<()> {
        let whole = self.clone().with("connection", "close").with("content-length", &self.body.len().to_string());
        let headers: String = whole.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        stream.write_all(&[format!("{}\r\n{headers}\r\n", self.first_line).as_bytes(), &self.body].concat())
    }

    /// By HTTP/1.0, so that the reply comes in one piece.
    pub fn forward(&self, upstream: &str) -> Self {
        let stream = TcpStream::connect(upstream).unwrap();
        Self { first_line: self.first_line.replace("HTTP/1.1", "HTTP/1.0"), ..self.clone() }.write(&stream).unwrap();
        Self::read(&stream, true).unwrap()
    }
}

/// Gives its address.
pub fn serve(mut answer: impl FnMut(&Message) -> Message + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let _ = Message::read(&client, false).and_then(|request| answer(&request).write(&client));
        }
    });
    address
}
