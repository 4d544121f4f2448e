//! The command with `--ui`, and a client that sends it exactly the bytes that it is given.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::time::Duration;

use serde_json::Value;

use crate::support::process::{Process, Running};
use crate::support::scratch::Scratch;

/// A run that reads standard input, and so lasts until it is [finished](Self::finish).
pub struct Served {
    running: Running,
    pub url: String,
    pub port: u16,
}

impl Served {
    pub fn start(command: Process) -> Self {
        Self::with_token(command, "")
    }

    pub fn with_token(command: Process, token: &str) -> Self {
        let mut running = command.env("CUFLOW_UI_TOKEN", token).spawn();
        let url = running.view_url();
        let port = url.rsplit(':').next().unwrap().split('/').next().unwrap().parse().unwrap();
        Self { running, url, port }
    }

    pub fn connect(&self) -> Connection {
        let stream = TcpStream::connect((Ipv4Addr::LOCALHOST, self.port)).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        Connection(BufReader::new(stream))
    }

    /// `line` is the method and the path. It adds a `Host`, if `headers` have none.
    pub fn request(&self, line: &str, headers: &[&str], body: &str) -> Reply {
        let mut text = format!("{line} HTTP/1.1\r\nContent-Length: {}\r\n", body.len());
        if !headers.iter().any(|header| header.starts_with("Host:")) {
            text += &format!("Host: 127.0.0.1:{}\r\n", self.port);
        }
        text.extend(headers.iter().flat_map(|header| [header, "\r\n"]));
        self.connect().send(&format!("{text}\r\n{body}")).reply()
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.request(&format!("GET {path}"), &[], "").expect(200).json()
    }

    /// `value` is JSON.
    pub fn put(&self, name: &str, value: &str) -> Reply {
        self.request(&format!("PUT /api/variables/{name}"), &[], &format!("{{\"value\": {value}}}"))
    }

    pub fn feed(&mut self, samples: &[f32]) {
        self.running.0.stdin.as_mut().unwrap().write_all(bytemuck::cast_slice(samples)).unwrap();
    }

    /// Feeds it 1, 2 and 3, lets it end, and gives what it wrote.
    pub fn finish(mut self, scratch: &Scratch) -> Vec<f32> {
        self.feed(&[1.0, 2.0, 3.0]);
        drop(self.running.0.stdin.take());
        let (status, log) = self.running.finish();
        assert!(status == Some(0) && !log.contains("panicked"), "{log}");
        scratch.read("out.bin")
    }
}

pub struct Connection(BufReader<TcpStream>);

impl Connection {
    pub fn send(&mut self, text: &str) -> &mut Self {
        self.0.get_mut().write_all(text.as_bytes()).unwrap();
        self
    }

    pub fn head(&mut self) -> String {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            assert_ne!(self.0.read_line(&mut head).unwrap(), 0, "it closed after `{head}`");
        }
        head
    }

    pub fn reply(&mut self) -> Reply {
        let head = self.head();
        let length = head.lines().find_map(|line| line.strip_prefix("Content-Length: "));
        let mut body = vec![0; length.unwrap().parse().unwrap()];
        self.0.read_exact(&mut body).unwrap();
        Reply { head, body: String::from_utf8(body).unwrap() }
    }

    #[track_caller]
    pub fn assert_closed(&mut self) {
        assert_eq!(self.0.fill_buf().unwrap(), b"");
    }
}

pub struct Reply {
    pub head: String,
    pub body: String,
}

impl Reply {
    #[track_caller]
    pub fn expect(self, status: u16) -> Self {
        assert!(
            self.head.starts_with(&format!("HTTP/1.1 {status} ")),
            "{}{}",
            self.head,
            self.body
        );
        self
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }

    /// Asserts its status, and that its error or its help has `cause`.
    #[track_caller]
    pub fn refuses(self, status: u16, cause: &str) {
        let json = self.expect(status).json();
        let said = format!("{}; {}", json["error"].as_str().unwrap(), json["help"]);
        assert!(said.contains(cause), "`{cause}` is not in: {said}");
    }
}
