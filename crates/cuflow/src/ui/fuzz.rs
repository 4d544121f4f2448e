//! Requests, written at random and then damaged.

use std::net::Ipv4Addr;

use cuflow_core::Value;
use fastrand::Rng;
use serde_json::{Value as Json, json};

use super::access::Access;
use super::message::{Rejection, Request, Response};
use super::routes::viewport;
use super::variables::{DEEPEST_LIST, to_json, value_in};
use crate::mutation::{fuzz, mutated};

/// A reply says why, and nothing of the request reaches its head.
fn assert_explained(rejection: Rejection) {
    let response = Response::from(rejection);
    let (head, body) = (response.head(true), response.body.parse::<Json>().unwrap());
    assert!(body["error"].is_string() && head.starts_with("HTTP/1.1 4"));
    assert_eq!(head.find("\r\n\r\n"), Some(head.len() - 4));
}

fn parsed(bytes: &[u8]) -> Option<(Request, usize)> {
    Request::parse_head(bytes).map_err(assert_explained).ok()?
}

#[test]
fn fuzzed_heads_are_refused_or_end_where_they_say() {
    // This only chooses whether a token is needed. Nothing listens.
    let access = Access::new(Ipv4Addr::UNSPECIFIED.into()).unwrap();
    let token = access.token().unwrap();
    fuzz(1, |random| {
        let (since, length, from) = (random.u64(..), random.u64(..) >> 40, random.i16(..));
        let head = format!(
            "PUT /api/plots/%31?since={since}&from={from}&to=1e%2B5 HTTP/1.1\r\nHost: [::1]:80\r\n\
             Origin: http://[::1]:80\r\nauthorization: Bearer {token}\r\n\
             Content-LENGTH:  {length} \r\nConnection: a, close\r\n\r\n"
        );
        let (request, end) = parsed((head.clone() + "{}").as_bytes()).unwrap();
        assert_eq!((&*request.path, end), ("/api/plots/%31", head.len()));
        assert_eq!(request.body_length().ok(), Some(length));
        assert!(request.is_last() && access.check(&request, false).is_ok());
        let wanted = viewport(&request.query).ok().unwrap();
        assert_eq!((wanted.since, wanted.x), (since, Some(from.into()..1e5)));

        let damaged = mutated(random, head.as_bytes());
        let Some((request, end)) = parsed(&damaged) else { return };
        // However it is cut into packets, it is neither taken nor refused early.
        assert!(matches!(Request::parse_head(&damaged[..random.usize(..end)]), Ok(None)));
        if access.check(&request, false).map_err(assert_explained).is_ok() {
            assert!(damaged[..end].windows(token.len()).any(|bytes| bytes == token.as_bytes()));
        }
        if request.body_length().map_err(assert_explained).is_ok() {
            let stated = request.header("content-length").unwrap_or("0");
            assert!(stated.bytes().all(|byte| byte.is_ascii_digit()), "{stated}");
        }
        if let Some(x) = viewport(&request.query).map_err(assert_explained).ok().and_then(|v| v.x) {
            assert!(x.start < x.end && (x.end - x.start).is_finite());
        }
    });
}

fn random_value(random: &mut Rng, depth: usize) -> Value {
    match random.u8(..if depth == 0 { 4 } else { 6 }) {
        0 => random.bool().into(),
        1 => (random.i64(..) >> random.u8(..64)).into(),
        2 => (f64::from(random.i16(..)) / 8.0).into(),
        3 => String::from_iter((0..4).map(|_| random.char(..='\u{800}'))).into(),
        _ => Value::List((0..random.u8(..3)).map(|_| random_value(random, depth - 1)).collect()),
    }
}

fn depth(value: &Value) -> usize {
    let Value::List(values) = value else { return 0 };
    1 + values.iter().map(depth).max().unwrap_or(0)
}

#[test]
fn fuzzed_bodies_are_refused_or_nest_little() {
    fuzz(1, |random| {
        let value = random_value(random, DEEPEST_LIST);
        let body = json!({"value": to_json(&value)}).to_string();
        assert_eq!(value_in(body.as_bytes()).ok(), Some(value));
        if let Ok(value) = value_in(&mutated(random, body.as_bytes())).map_err(assert_explained) {
            assert!(depth(&value) <= DEEPEST_LIST);
        }
    });
}
