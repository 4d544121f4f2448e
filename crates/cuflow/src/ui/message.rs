//! HTTP's requests and responses.

use serde_json::json;

const MOST_HEADERS: usize = 100;

/// No script, frame or cache of another origin gets anything from a response.
const SAFEGUARDS: &str = "\
Content-Security-Policy: default-src 'self'; img-src 'self' data:; base-uri 'none'; \
form-action 'none'; frame-ancestors 'none'\r\n\
Cross-Origin-Resource-Policy: same-origin\r\n\
X-Content-Type-Options: nosniff\r\n\
Cache-Control: no-store\r\n";

#[derive(Clone, Copy)]
pub enum Status {
    Ok,
    BadRequest,
    Unauthorized,
    Forbidden,
    NotFound,
    /// With the methods that are.
    MethodNotAllowed(&'static str),
    Timeout,
    LengthRequired,
    BodyTooLarge,
    Unprocessable,
    HeadTooLarge,
}

impl Status {
    /// Its number and its name, and any header that must go with it.
    fn lines(self) -> String {
        let line = match self {
            Self::Ok => "200 OK",
            Self::BadRequest => "400 Bad Request",
            Self::Unauthorized => "401 Unauthorized\r\nWWW-Authenticate: Bearer",
            Self::Forbidden => "403 Forbidden",
            Self::NotFound => "404 Not Found",
            Self::MethodNotAllowed(allowed) => {
                &format!("405 Method Not Allowed\r\nAllow: {allowed}")
            }
            Self::Timeout => "408 Request Timeout",
            Self::LengthRequired => "411 Length Required",
            Self::BodyTooLarge => "413 Content Too Large",
            Self::Unprocessable => "422 Unprocessable Content",
            Self::HeadTooLarge => "431 Request Header Fields Too Large",
        };
        format!("HTTP/1.1 {line}\r\n")
    }
}

pub struct Request {
    pub method: String,
    /// Still percent-encoded, as `query` is.
    pub path: String,
    pub query: String,
    is_http_1_0: bool,
    headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Request {
    /// The request that `bytes` begin with, but for its body, and the length of that much. It is
    /// `None` if there is more of that to come.
    pub fn parse_head(bytes: &[u8]) -> Result<Option<(Self, usize)>, Rejection> {
        let mut headers = [httparse::EMPTY_HEADER; MOST_HEADERS];
        let mut head = httparse::Request::new(&mut headers);
        let parsed = head.parse(bytes).map_err(|error| {
            let is_long = error == httparse::Error::TooManyHeaders;
            let status = if is_long { Status::HeadTooLarge } else { Status::BadRequest };
            Rejection::new(status, format!("the request is not valid HTTP/1: {error}"))
        })?;
        let httparse::Status::Complete(length) = parsed else {
            return Ok(None);
        };
        let target = head.path.unwrap_or_default();
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let header = |header: &httparse::Header<'_>| {
            (header.name.to_ascii_lowercase(), String::from_utf8_lossy(header.value).into_owned())
        };
        let request = Self {
            method: head.method.unwrap_or_default().into(),
            path: path.into(),
            query: query.into(),
            is_http_1_0: head.version == Some(0),
            headers: head.headers.iter().map(header).collect(),
            body: Vec::new(),
        };
        // A proxy might go by the other one.
        for name in ["host", "origin", "content-length"] {
            if request.headers.iter().filter(|(known, _)| known == name).count() > 1 {
                let message = format!("the request has two `{name}` headers");
                return Err(Rejection::new(Status::BadRequest, message));
            }
        }
        Ok(Some((request, length)))
    }

    /// `name` is in lower case.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(known, _)| known == name).map(|(_, value)| value.trim())
    }

    pub fn body_length(&self) -> Result<u64, Rejection> {
        if self.header("transfer-encoding").is_some() {
            let rejection = Rejection::new(Status::LengthRequired, "a body cannot come in chunks");
            return Err(rejection.help("send it whole, with a Content-Length"));
        }
        let text = self.header("content-length").unwrap_or("0");
        // `parse` takes a sign, which HTTP does not.
        let length = text.parse().ok().filter(|_| !text.starts_with('+'));
        length.ok_or_else(|| Rejection::new(Status::BadRequest, "Content-Length is not a length"))
    }

    /// Whether the client wants the connection closed after it.
    pub fn is_last(&self) -> bool {
        let options = self.header("connection").unwrap_or_default().split(',');
        self.is_http_1_0
            || options.map(str::trim).any(|option| option.eq_ignore_ascii_case("close"))
    }
}

pub struct Response {
    status: Status,
    media_type: &'static str,
    pub body: String,
}

impl Response {
    pub fn new(media_type: &'static str, body: impl Into<String>) -> Self {
        Self { status: Status::Ok, media_type, body: body.into() }
    }

    pub fn json(json: impl ToString) -> Self {
        Self::new("application/json", json.to_string())
    }

    pub fn head(&self, is_last: bool) -> String {
        let (status, media_type, length) = (self.status.lines(), self.media_type, self.body.len());
        let close = if is_last { "Connection: close\r\n" } else { "" };
        format!(
            "{status}Content-Type: {media_type}\r\nContent-Length: {length}\r\n{SAFEGUARDS}{close}\r\n"
        )
    }
}

/// Why a request is not carried out.
pub struct Rejection {
    pub status: Status,
    pub message: String,
    pub help: Option<String>,
}

impl Rejection {
    pub fn new(status: Status, message: impl Into<String>) -> Self {
        Self { status, message: message.into(), help: None }
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }
}

impl From<Rejection> for Response {
    fn from(Rejection { status, message, help }: Rejection) -> Self {
        Self { status, ..Self::json(json!({"error": message, "help": help})) }
    }
}
