//! What each path gives. `docs/http-api.md` describes them.

use std::borrow::Cow;
use std::str::FromStr;

use cuflow_core::{Handle, Viewport, suggest};
use cuflow_file::Controls;
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use super::access::Access;
use super::message::{Rejection, Request, Response, Status};
use super::{page, variables};
use crate::statistics::Watch;

const PATHS: [&str; 5] = ["/api/graph", "/api/stats", "/api/variables", "/api/plots", "/metrics"];
const DEFAULT_COLUMNS: usize = 1024;

pub struct Site {
    pub access: Access,
    pub graph: Value,
    pub handle: Handle,
    pub watch: Watch,
    pub controls: Controls,
}

enum Route<'a> {
    /// Its name and its text.
    File(&'static str, &'static str),
    Graph,
    Stats,
    Metrics,
    Variables,
    Variable(&'a str),
    Plots,
    Plot(&'a str),
}

impl<'a> Route<'a> {
    fn of(path: &'a str) -> Option<Self> {
        let file = |name: &str| {
            let found = page::FILES.iter().find(|(known, _)| *known == name);
            found.map(|(name, text)| Self::File(name, text))
        };
        match path {
            "/" => file("index.html"),
            "/api/graph" => Some(Self::Graph),
            "/api/stats" => Some(Self::Stats),
            "/metrics" => Some(Self::Metrics),
            "/api/variables" => Some(Self::Variables),
            "/api/plots" => Some(Self::Plots),
            _ => (path.strip_prefix("/api/variables/").map(Self::Variable))
                .or(path.strip_prefix("/api/plots/").map(Self::Plot))
                .or_else(|| file(path.strip_prefix('/')?)),
        }
    }

    fn methods(&self) -> &'static str {
        if matches!(self, Self::Variable(_)) { "PUT" } else { "GET, HEAD" }
    }
}

impl Site {
    pub fn answer(&self, request: &Request) -> Result<Response, Rejection> {
        let Request { method, path, query, body, .. } = request;
        let route = Route::of(path);
        self.access.check(request, matches!(route, Some(Route::File(..))))?;
        let route = route.ok_or_else(|| {
            let message = format!("there is nothing at {path}");
            Rejection::new(Status::NotFound, message).help(suggest(path, PATHS))
        })?;
        let methods = route.methods();
        if methods.split(", ").all(|allowed| allowed != method) {
            let message = format!("{path} does not take {method}");
            let rejection = Rejection::new(Status::MethodNotAllowed(methods), message);
            return Err(rejection.help(format!("it takes {methods}")));
        }
        Ok(match route {
            Route::File(name, text) => Response::new(media_type(name), text),
            Route::Graph => Response::json(&self.graph),
            Route::Stats => Response::json(self.watch.json()),
            Route::Metrics => {
                Response::new("text/plain; version=0.0.4; charset=utf-8", self.watch.prometheus())
            }
            Route::Variables => Response::json(variables::list(&self.controls)),
            Route::Variable(name) => {
                variables::set(&self.controls, &decode(name), body)?;
                Response::json(variables::list(&self.controls))
            }
            Route::Plots => Response::json(self.plots()),
            Route::Plot(id) => Response::json(self.frame(id, query)?),
        })
    }

    fn plots(&self) -> Value {
        let displays = self.handle.displays();
        let plots =
            displays.iter().zip(0..).map(|(plot, id)| json!({"id": id, "block": plot.block()}));
        json!({"plots": Value::from_iter(plots)})
    }

    fn frame(&self, id: &str, query: &str) -> Result<String, Rejection> {
        let displays = self.handle.displays();
        let display = id.parse().ok().and_then(|id: usize| displays.get(id)).ok_or_else(|| {
            let message = format!("there is no plot `{id}`");
            Rejection::new(Status::NotFound, message).help("/api/plots lists them")
        })?;
        Ok(display.frame(&viewport(query)?))
    }
}

pub fn viewport(query: &str) -> Result<Viewport, Rejection> {
    let x = match (number::<f64>(query, "from")?, number::<f64>(query, "to")?) {
        (None, None) => None,
        (Some(from), Some(to)) if from < to && (to - from).is_finite() => Some(from..to),
        _ => {
            let message = "a zoom needs both `from` and `to`, finite and in that order";
            return Err(Rejection::new(Status::BadRequest, message));
        }
    };
    let columns = number(query, "columns")?.unwrap_or(DEFAULT_COLUMNS);
    Ok(Viewport { since: number(query, "since")?.unwrap_or(0), x, columns })
}

fn number<T: FromStr>(query: &str, name: &str) -> Result<Option<T>, Rejection> {
    let text = query.split('&').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='));
    let parse = |text: Cow<'_, str>| {
        let message = format!("`{name}` cannot be `{text}`");
        let help = "`since` and `columns` are whole numbers from 0 up; `from` and `to` are numbers";
        text.parse().map_err(|_| Rejection::new(Status::BadRequest, message).help(help))
    };
    text.map(decode).map(parse).transpose()
}

fn decode(text: &str) -> Cow<'_, str> {
    percent_decode_str(text).decode_utf8_lossy()
}

fn media_type(file: &str) -> &'static str {
    match file.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        _ => "text/plain; charset=utf-8",
    }
}
