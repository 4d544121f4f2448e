//! Who may use the view. A browser runs other sites' scripts too, so loopback alone is no guard.

use std::net::IpAddr;

use anyhow::{Result, anyhow};

use super::message::{Rejection, Request, Status};
use crate::command::Usage;

const TOKEN_VARIABLE: &str = "CUFLOW_UI_TOKEN";

pub struct Access {
    token: Option<String>,
}

impl Access {
    pub fn new(bound: IpAddr) -> Result<Self> {
        let token = match std::env::var_os(TOKEN_VARIABLE).filter(|token| !token.is_empty()) {
            Some(token) => Some(fit_for_a_url(&token.to_string_lossy())?),
            None if bound.to_canonical().is_loopback() => None,
            None => Some(random_token()?),
        };
        Ok(Self { token })
    }

    pub fn token(&self) -> Option<&str> {
        self.token.as_deref()
    }

    /// `is_public` is for the page's own files, which tell nothing of the run.
    pub fn check(&self, request: &Request, is_public: bool) -> Result<(), Rejection> {
        let host = request
            .header("host")
            .ok_or_else(|| Rejection::new(Status::BadRequest, "the request has no Host header"))?;
        // A site can point its own name at this machine, but it cannot learn the token.
        if self.token.is_none() && !is_loopback(host) {
            let message = format!("the host `{host}` is not this machine's loopback");
            let help = format!("use localhost, or set {TOKEN_VARIABLE} to allow any name");
            return Err(Rejection::new(Status::Forbidden, message).help(help));
        }
        let is_link = is_public && request.header("sec-fetch-mode") == Some("navigate");
        if !is_link && is_from_another_site(request, host) {
            let message = "a page from another origin may not use this server";
            return Err(Rejection::new(Status::Forbidden, message));
        }
        match &self.token {
            Some(token) if !is_public && !bears(request, token) => {
                let help =
                    "send `Authorization: Bearer TOKEN`, with the token that the run printed";
                Err(Rejection::new(Status::Unauthorized, "the token is missing or wrong")
                    .help(help))
            }
            _ => Ok(()),
        }
    }
}

fn fit_for_a_url(token: &str) -> Result<String, Usage> {
    match token.chars().all(|c| c.is_ascii_alphanumeric() || "-._~".contains(c)) {
        true => Ok(token.into()),
        false => Err(Usage(format!("{TOKEN_VARIABLE} may have only letters, digits and -._~"))),
    }
}

fn random_token() -> Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|error| anyhow!("cannot make a token: {error}"))?;
    Ok(format!("{:032x}", u128::from_le_bytes(bytes)))
}

/// Its port may be any, since a tunnel has its own.
fn is_loopback(host: &str) -> bool {
    let has_port = |(_, port): &(&str, &str)| port.parse::<u16>().is_ok();
    let name = host.rsplit_once(':').filter(has_port).map_or(host, |(name, _)| name);
    let ip = name.trim_matches(['[', ']']).parse::<IpAddr>();
    name.eq_ignore_ascii_case("localhost") || ip.is_ok_and(|ip| ip.to_canonical().is_loopback())
}

/// A browser leaves `Origin` out of some requests, such as those for images.
fn is_from_another_site(request: &Request, host: &str) -> bool {
    let is_own = |origin: &str| {
        let authority = origin.strip_prefix("http://").or(origin.strip_prefix("https://"));
        authority.is_some_and(|authority| authority.eq_ignore_ascii_case(host))
    };
    !request.header("origin").is_none_or(is_own)
        || !matches!(request.header("sec-fetch-site"), None | Some("same-origin" | "none"))
}

fn bears(request: &Request, token: &str) -> bool {
    let credentials = request.header("authorization").and_then(|value| value.split_once(' '));
    credentials.is_some_and(|(scheme, given)| {
        scheme.eq_ignore_ascii_case("bearer") && is_equal_in_constant_time(given.trim(), token)
    })
}

fn is_equal_in_constant_time(a: &str, b: &str) -> bool {
    let bytes = a.bytes().zip(b.bytes());
    bytes.fold(a.len() ^ b.len(), |sum, (a, b)| std::hint::black_box(sum | usize::from(a ^ b))) == 0
}
