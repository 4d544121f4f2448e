//! The HTTP API of `cuflow run --ui`, through the real command.

mod client;
mod widgets;

use std::net::{Ipv4Addr, TcpListener};

use serde_json::{Value, json};

use crate::support::measure::assert_mentions;
use crate::support::patience::wait_until;
use crate::support::process::{Process, flags};
use crate::support::scratch::Scratch;
use crate::support::{Suite, Target};
use client::Served;

const CPU: &[Target] = &[Target::Cpu];

pub fn add(suite: &mut Suite) {
    crate::tests! { suite, "http_api":
        the_page_and_the_graph_are_served on CPU,
        statistics_and_metrics_follow_the_run on &Target::PLAIN,
        a_plot_gives_frames on CPU,
        a_good_value_changes_the_output on &Target::PLAIN,
        a_bad_value_leaves_the_run_as_it_was on CPU,
        another_origin_is_refused on CPU,
        only_loopback_names_are_answered on CPU,
        any_other_address_needs_a_token on CPU,
        the_environment_can_give_the_token on CPU,
        malformed_requests_are_explained on CPU,
        a_connection_carries_many_requests on CPU,
        stalled_clients_hold_up_nobody on CPU,
        a_taken_port_touches_no_output on CPU,
    }
    widgets::add(suite);
}

/// It writes `2 * gain * x + bias`.
const GRAPH: &str = r#"
connect = ['input -> scale -> 调"1\ -> output']
[vars]
gain = { value = 1.0, min = 0, max = 5e3, unit = "V", doc = "<b>Peak</b>" }
twice = "${2 * gain}"
bias = { value = 0, choices = { none = 0, some = 10 } }
rate = 1000
[blocks]
input = { type = "file_source", path = "-", format = "f32", rate = "rate" }
scale = { type = "multiply_const", k = "twice" }
'调"1\' = { type = "add_const", k = "bias" }
output = { type = "file_sink", path = "out.bin" }
"#;
const UNCHANGED: [f32; 3] = [2.0, 4.0, 6.0];
const FIVE: &str = r#"{"value": 5}"#;

fn command(target: Target, options: &str) -> (Scratch, Process) {
    let scratch = Scratch::new();
    scratch.write("graph.toml", GRAPH.as_bytes());
    let command = scratch.cuflow(&format!("run graph.toml {} {options}", flags(target)));
    (scratch, command)
}

fn serve(target: Target, options: &str) -> (Scratch, Served) {
    let (scratch, command) = command(target, options);
    (scratch, Served::start(command))
}

/// One field of each entry of a list.
fn column(list: &Value, field: &str) -> Value {
    list.as_array().unwrap().iter().map(|entry| entry[field].clone()).collect()
}

fn the_page_and_the_graph_are_served(target: Target) {
    let (scratch, served) = serve(target, "--ui=0");
    assert_eq!(served.url, format!("http://127.0.0.1:{}/", served.port));
    let page = served.request("GET /", &[], "").expect(200);
    let safeguards = ["default-src 'self'", "frame-ancestors 'none'", "nosniff", "no-store"];
    assert_mentions(&page.head, &[&safeguards[..], &["text/html"]].concat());
    assert!(page.body.contains("<html") && !page.head.contains("Access-Control"));

    let planned = scratch.cuflow("plan graph.toml --device cpu --json --ui").succeeds();
    let mut planned: Value = serde_json::from_str(planned.text()).unwrap();
    planned["title"] = "graph.toml".into();
    assert_eq!(served.get("/api/graph"), planned);
    assert_eq!(served.get("/api/plots"), json!({"plots": []}));

    served.request("GET /api/plots/0", &[], "").refuses(404, "no plot `0`");
    served.request("GET /api/stat", &[], "").refuses(404, "did you mean `/api/stats`?");
    served.request("GET /../graph.toml", &[], "").refuses(404, "nothing at");
    served.request("DELETE /api/graph", &[], "").refuses(405, "it takes GET");
    let posted = served.request("POST /api/variables/gain", &[], FIVE).expect(405);
    assert_mentions(&posted.head, &["Allow: PUT\r\n"]);
    assert_eq!(served.finish(&scratch), UNCHANGED);
}

fn statistics_and_metrics_follow_the_run(target: Target) {
    let (scratch, mut served) = serve(target, "--ui=0 --no-fuse");
    served.feed(&[0.0; 500]);
    let mut stats = Value::Null;
    wait_until("the samples are counted", || {
        stats = served.get("/api/stats");
        let last = stats["stages"].as_array().unwrap().last();
        last.is_some_and(|last| last["items"] == 500)
            && stats["stages"][0]["edges"][0]["items"] == 500
    });
    assert_eq!(
        column(&stats["stages"], "name"),
        column(&served.get("/api/graph")["stages"], "name")
    );

    let metrics = served.request("GET /metrics", &[], "").expect(200);
    assert_mentions(&metrics.head, &["text/plain; version=0.0.4"]);
    assert_mentions(&metrics.body, &[r#"cuflow_items_total{block="调\"1\\"} 500"#]);
    let (mut family, mut series) = ("", Vec::new());
    for line in metrics.body.lines().filter(|line| !line.starts_with("# HELP ")) {
        let (left, right) = line.rsplit_once(' ').unwrap();
        assert!(!series.contains(&left), "{left} comes twice");
        series.push(left);
        match left.strip_prefix("# TYPE ") {
            Some(name) => family = name,
            None => {
                assert_eq!(left.split('{').next(), Some(family));
                assert!(right.parse::<f64>().unwrap() >= 0.0, "{line}");
            }
        }
    }
    assert!(metrics.body.ends_with('\n'));
    assert_eq!(served.finish(&scratch).len(), 503);
}

fn a_plot_gives_frames(_: Target) {
    let scratch = Scratch::new();
    scratch.sketch(
        "sig_source(rate = 48000, frequency = 6000) | throttle() | scope = freq_sink(path = 'a.png')",
    );
    let served = Served::start(scratch.cuflow("run graph.toml --device cpu --ui=0"));
    assert_eq!(served.get("/api/plots"), json!({"plots": [{"id": 0, "block": "scope"}]}));
    wait_until("it has a spectrum", || served.get("/api/plots/0")["traces"][0].is_object());

    let zoomed = served.get("/api/plots/0?since=0&columns=10&from=3e%2B3&to=9000");
    let [first, step, width] =
        ["first", "step", "width"].map(|it| zoomed["traces"][0][it].as_f64().unwrap());
    assert!(width <= 10.0 && first > 2e3 && first + step * width < 10e3, "{first} {step} {width}");
    let stale = served.get(&format!("/api/plots/0?since={}", u64::MAX));
    assert_eq!(Vec::from_iter(stale.as_object().unwrap().keys()), ["sequence"]);
    for query in ["columns=0", "columns=99999999999", "from=-1e300&to=1e300", "from=1e300&to=2e300"]
    {
        assert_eq!(served.get(&format!("/api/plots/0?{query}"))["kind"], "spectrum");
    }
    for query in
        ["since=-1", "columns=many", "from=1", "from=2&to=1", "from=nan&to=1", "from=0&to=inf"]
    {
        served.request(&format!("GET /api/plots/0?{query}"), &[], "").refuses(400, "`from`");
    }
    served.request("GET /api/plots/1", &[], "").refuses(404, "no plot `1`");
}

fn a_good_value_changes_the_output(target: Target) {
    let (scratch, served) = serve(target, "--ui=localhost:0 --set gain=3");
    let listed = served.get("/api/variables")["variables"].take();
    let gain = json!({
        "name": "gain", "label": "gain", "doc": "<b>Peak</b>", "unit": "V", "value": 3.0,
        "control": "slider", "min": 0.0, "max": 5e3, "step": null, "is_integer": false,
        "choices": [],
    });
    assert_eq!((&listed[0], column(&listed, "name")), (&gain, json!(["gain", "bias"])));
    assert_eq!(listed[1]["choices"][1], json!({"label": "some", "value": 10}));

    served.put("bias", "10").expect(200);
    let listed = served.put("gain", r#""0.5k""#).expect(200).json();
    assert_eq!(column(&listed["variables"], "value"), json!([500.0, 10]));
    assert_eq!(served.get("/api/variables"), listed);
    served.put("%E8%B0%83%221%5C.k", r#""1k / 4""#).expect(200);
    assert_eq!(served.finish(&scratch), [1250.0, 2250.0, 3250.0]);
}

fn a_bad_value_leaves_the_run_as_it_was(target: Target) {
    let (scratch, served) = serve(target, "--ui=0");
    let before = served.get("/api/variables");
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    for (name, value, status, cause) in [
        ("gain", "5001", 422, "`gain` must be from 0 to 5000 V, not 5001"),
        ("gain", r#""loud""#, 422, "expected a number"),
        ("gain", "true", 422, "expected a number"),
        ("gain", "null", 422, "must be a number"),
        ("gain", r#"{"k": 2}"#, 422, "must be a number"),
        ("gain", &nested(20), 422, "may nest"),
        ("gain", &nested(5000), 400, "not JSON"),
        ("gain", "NaN", 400, "not JSON"),
        ("gain", "1e999", 400, "not JSON"),
        ("gain", r#"2, "unit": "mV""#, 400, "no more"),
        ("gain", r#""len([1] * 1000000) / 1M""#, 422, "steps"),
        ("gain", &format!(r#""{}""#, nested(5000)), 422, "nested"),
        ("twice", r#""math.nan""#, 422, "must be finite"),
        ("twice", "1e300", 422, "float32"),
        ("bias", "5", 422, "must be one of 0, 10"),
        ("rate", "2000", 422, "cannot change"),
        ("gian", "2", 404, "did you mean `gain`?"),
        ("scale.kk", "2", 404, "did you mean `scale.k`?"),
        ("scale.k", r#""math.inf""#, 422, "must be finite"),
        ("scale.k", "[1, 2, 3]", 422, "`scale`"),
        ("output.path", r#""other.bin""#, 422, "takes only numbers"),
        ("output.path", r#""'other.bin'""#, 422, "takes only numbers"),
    ] {
        served.put(name, value).refuses(status, cause);
    }
    served.request("PUT /api/variables/gain", &[], "5").refuses(400, "must have `value`");
    assert_eq!(served.get("/api/variables"), before);
    assert_eq!(served.finish(&scratch), UNCHANGED);
}

fn another_origin_is_refused(target: Target) {
    let (scratch, served) = serve(target, "--ui=0");
    let before = served.get("/api/variables");
    let own = format!("Origin: http://127.0.0.1:{}", served.port);
    for header in [
        "Origin: http://example.test",
        "Origin: http://127.0.0.1:1",
        "Origin: null",
        &format!("{own}.example.test"),
        "Sec-Fetch-Site: cross-site",
        "Sec-Fetch-Site: same-site",
    ] {
        for line in
            ["PUT /api/variables/gain", "OPTIONS /api/variables/gain", "GET /metrics", "GET /"]
        {
            served.request(line, &[header], FIVE).refuses(403, "another origin");
        }
    }
    let link = ["Sec-Fetch-Site: cross-site", "Sec-Fetch-Mode: navigate"];
    served.request("GET /", &link, "").expect(200);
    served.request("GET /api/variables", &link, "").expect(403);
    let after = served.request("GET /api/variables", &[&own, "Sec-Fetch-Site: same-origin"], "");
    assert_eq!(after.expect(200).json(), before);
    assert_eq!(served.finish(&scratch), UNCHANGED);
}

fn only_loopback_names_are_answered(target: Target) {
    let (scratch, served) = serve(target, "--ui=127.0.0.1:0");
    let request = |line, host: &str| {
        served.request(line, &[&format!("Host: {host}"), &format!("Origin: http://{host}")], FIVE)
    };
    let rebound = format!("example.test:{}", served.port);
    for host in [&rebound, "localhost.example.test", "127.0.0.1.example.test", "192.0.2.1", ""] {
        request("PUT /api/variables/gain", host).refuses(403, "loopback");
    }
    // As through a tunnel.
    for host in ["localhost:9000", "LOCALHOST", "[::1]:9000", "[::1]"] {
        request("GET /api/graph", host).expect(200);
    }
    assert_eq!(served.finish(&scratch), UNCHANGED);
}

fn any_other_address_needs_a_token(target: Target) {
    let [(scratch, served), (_other_scratch, other)] =
        [(); 2].map(|()| serve(target, "--ui=0.0.0.0:0"));
    let [right, wrong] = [&served, &other]
        .map(|it| format!("Authorization: Bearer {}", it.url.split_once("/#token=").unwrap().1));
    let (short, long) = (&right[..right.len() - 1], format!("{right}0"));
    for header in ["Accept: */*", "Authorization: Bearer ", &wrong, short, &long] {
        for line in ["PUT /api/variables/gain", "GET /api/graph", "GET /metrics", "GET /api/none"] {
            served.request(line, &[header], FIVE).refuses(401, "token");
        }
    }
    served.request("GET /", &["Host: gpu.example.test"], "").expect(200);
    served
        .request("PUT /api/variables/gain", &[&right, "Origin: http://example.test"], FIVE)
        .expect(403);
    let named = [&right, "Host: gpu.example.test"];
    served.request("PUT /api/variables/bias", &named, r#"{"value": 10}"#).expect(200);
    assert_eq!(served.finish(&scratch), [12.0, 14.0, 16.0]);
}

fn the_environment_can_give_the_token(target: Target) {
    let (scratch, run) = command(target, "--ui=0");
    let served = Served::with_token(run, "open-sesame");
    assert!(served.url.ends_with("/#token=open-sesame"));
    served.request("GET /metrics", &[], "").expect(401);
    served.request("GET /metrics", &["Authorization: bearer open-sesame"], "").expect(200);
    let run = scratch.cuflow("run graph.toml --device cpu --ui=0").env("CUFLOW_UI_TOKEN", "a b");
    assert_mentions(&run.exits(2).stderr, &["CUFLOW_UI_TOKEN may have only"]);
}

fn malformed_requests_are_explained(target: Target) {
    let (scratch, served) = serve(target, "--ui=0");
    let put = |headers: &str| {
        format!("PUT /api/variables/gain HTTP/1.1\r\nHost: localhost\r\n{headers}\r\n\r\n{FIVE}")
    };
    let padded = " ".repeat(2 << 20);
    for (text, status, cause) in [
        ("\x16\x03\x01\x02\0\x01".into(), 400, "not valid HTTP"),
        ("GET / HTTP/2.0\r\n\r\n".into(), 400, "not valid HTTP"),
        ("GET / HTTP/1.0\r\n\r\n".into(), 400, "no Host"),
        (put("Host: example.test"), 400, "two `host`"),
        (put("Content-Length: 0\r\nContent-Length: 12"), 400, "two `content-length`"),
        (put("Content-Length: -12"), 400, "not a length"),
        (put("Content-Length: +12"), 400, "not a length"),
        (put("Transfer-Encoding: chunked"), 411, "Content-Length"),
        (put(&format!("Content-Length: {}", FIVE.len() + padded.len())) + &padded, 413, "over"),
        (put(&format!("Cookie: {}", "a".repeat(1 << 16))), 431, "over"),
        (put(&["A: b"; 200].join("\r\n")), 431, "too many"),
    ] {
        let mut connection = served.connect();
        connection.send(&text).reply().refuses(status, cause);
        connection.assert_closed();
    }
    assert_eq!(served.finish(&scratch), UNCHANGED);
}

fn a_connection_carries_many_requests(target: Target) {
    let (scratch, served) = serve(target, "--ui=0");
    let head = |line: &str, more: &str| format!("{line} HTTP/1.1\r\nHost: localhost\r\n{more}\r\n");
    let mut connection = served.connect();
    connection.send(&["HEAD /", "GET /none", "GET /api/plots"].map(|line| head(line, "")).concat());
    assert_mentions(&connection.head(), &["200 OK", "text/html"]);
    connection.reply().expect(404);
    connection.reply().expect(200);

    let more =
        format!("Content-Length: {}\r\nExpect: 100-continue\r\nConnection: close\r\n", FIVE.len());
    assert_mentions(
        &connection.send(&head("PUT /api/variables/gain", &more)).head(),
        &["100 Continue"],
    );
    connection.send(FIVE).reply().expect(200);
    connection.assert_closed();
    assert_eq!(served.finish(&scratch), [10.0, 20.0, 30.0]);
}

fn stalled_clients_hold_up_nobody(target: Target) {
    let (scratch, served) = serve(target, "--ui=0");
    let never_reading = "GET /api/graph HTTP/1.1\r\nHost: localhost\r\n\r\n".repeat(200);
    let half_sent =
        "PUT /api/variables/gain HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n\r\n";
    let stalls = ["", "GET / HT", &format!("{half_sent}{FIVE}"), &never_reading];
    let stall = |text: &&str| {
        let mut connection = served.connect();
        connection.send(text);
        connection
    };
    let mut stalled: Vec<_> = stalls.iter().cycle().take(100).map(stall).collect();
    served.put("bias", "10").expect(200);
    stalled[0].assert_closed();
    assert_eq!(served.finish(&scratch), [12.0, 14.0, 16.0]);
}

fn a_taken_port_touches_no_output(target: Target) {
    let holder = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    let option = format!("--ui={}", holder.local_addr().unwrap());
    let (scratch, run) = command(target, &option);
    scratch.write("out.bin", b"precious");
    assert_mentions(&run.exits(2).stderr, &["--ui cannot listen on", "choose another port"]);
    scratch.cuflow(&format!("plan graph.toml --device cpu {option}")).succeeds();
    assert_mentions(&scratch.cuflow("run graph.toml --ui=70000").exits(2).stderr, &["give a port"]);
    assert_eq!(scratch.read::<u8>("out.bin"), b"precious");
}
