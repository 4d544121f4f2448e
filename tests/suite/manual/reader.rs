//! A reader who types a page's listings in, in a folder with the files that the manual supposes.

use std::fs;

use serde_json::Value;

use super::exceptions::{Treatment, treatment};
use super::page::{Listing, Page, read};
use crate::grc::grc;
use crate::support::process::Running;
use crate::support::scratch::Scratch;

const CAPTURE: &str = "sig_source(rate = 240e3, frequency = 31e3, amplitude = 0.5) \
                       | head(items = 24000) | >capture.sigmf";

const RADIO: &str = r#"
connect = ["tone -> pace -> channel -> out"]
vars.offset = { value = 30e3, min = -1e6, max = 1e6, unit = "Hz" }
[blocks]
tone = { type = "sig_source", rate = 240e3 }
pace = { type = "throttle" }
channel = { type = "freq_xlating_fir_filter", center_freq = "offset", taps = [1] }
out = { type = "null_sink" }
"#;

const RADIO_GRC: &str = "freq variable value=100e6
    rtlsdr_source_0 rtlsdr_source sample_rate=240e3; freq0=freq
    receiver analog_wfm_rcv quad_rate=240e3; audio_decimation=5
    audio_sink_0 audio_sink samp_rate=48000
    rtlsdr_source_0 > receiver > audio_sink_0";

pub struct Reader {
    scratch: Scratch,
    /// The last command with `--ui`, and its address.
    server: Option<(Running, String)>,
}

impl Reader {
    pub fn new() -> Self {
        let scratch = Scratch::new();
        scratch.cuflow("examples flowgraphs").succeeds();
        scratch.sketch(CAPTURE);
        scratch.cuflow("run graph.toml --device cpu").succeeds();
        let mut bytes = vec![0u8; 2 * 8000 * 75];
        fastrand::Rng::with_seed(1).fill(&mut bytes);
        for name in ["capture.cu8", "g001_433.92M_250k.cu8", "hf_20260102_030405Z_7074k_8k.cu8"] {
            scratch.write(name, &bytes);
        }
        scratch.write("radio.toml", RADIO.as_bytes());
        scratch.write("radio.grc", grc("", RADIO_GRC).as_bytes());
        Self { scratch, server: None }
    }

    pub fn follow(mut self, page: &Page) {
        for listing in &page.listings {
            // Another test names a listing that has no treatment.
            treatment(listing).into_iter().for_each(|how| self.type_in(listing, how));
        }
        self.stop_server();
    }

    fn type_in(&mut self, Listing { language, text, .. }: &Listing, treatment: Treatment) {
        let is_command = language == "sh";
        match treatment {
            Treatment::Run if is_command => self.command(text),
            Treatment::Run => self.flowgraph("run", text),
            Treatment::RunWith(options) => self.command(&format!("{text} {options}")),
            Treatment::Plan if is_command => {
                self.command(&text.replace("cuflow run ", "cuflow plan "));
            }
            Treatment::Plan => self.flowgraph("plan", text),
            Treatment::RunWithin(frame, options) => {
                self.flowgraph(&format!("run {options}"), &frame.replace("...", text));
            }
            Treatment::PlanWithin(frame) => self.flowgraph("plan", &frame.replace("...", text)),
            Treatment::ReplyTo(route) => {
                let reply = self.curl(&format!("localhost:8642{route}"));
                assert_eq!(reply, text.parse::<Value>().unwrap());
            }
            Treatment::QuotedFrom(file) => assert!(read(file).contains(text), "{file}:\n{text}"),
            Treatment::TestedIn(..) | Treatment::Untried(_) => {}
        }
    }

    fn command(&mut self, line: &str) {
        if let Some(arguments) = line.strip_prefix("curl ") {
            self.curl(arguments);
        } else if line.ends_with(" --ui") {
            self.start_server(line);
        } else {
            self.scratch.shell(line).succeeds();
        }
    }

    /// A first line such as `# monitor.toml` names the file. A subgraph runs when another uses it.
    fn flowgraph(&self, command: &str, text: &str) {
        let name = text.lines().next().and_then(|line| line.strip_prefix("# "));
        let name = name.filter(|name| name.ends_with(".toml")).unwrap_or("listing.toml");
        fs::create_dir_all(self.scratch.path(name).parent().unwrap()).unwrap();
        self.scratch.write(name, text.as_bytes());
        if !name.starts_with("parts/") {
            self.scratch.cuflow(&format!("{command} {name}")).succeeds();
        }
    }

    fn start_server(&mut self, line: &str) {
        self.stop_server();
        // Something else may have the usual port.
        let mut running = self.scratch.shell(&format!("exec {line}=0")).spawn();
        let url = running.view_url();
        self.server = Some((running, url.trim_end_matches('/').into()));
    }

    fn stop_server(&mut self) {
        if let Some((running, _)) = self.server.take() {
            running.signal(libc::SIGINT);
            let (status, log) = running.finish();
            assert_eq!(status, Some(0), "{log}");
        }
    }

    fn curl(&self, arguments: &str) -> Value {
        let (_, url) = self.server.as_ref().expect("the page should start a server first");
        assert!(arguments.contains("localhost:8642"), "it asks another server: {arguments}");
        let arguments = arguments.replace("localhost:8642", url);
        let printed =
            self.scratch.shell(&format!("curl -fsS --noproxy '*' {arguments}")).succeeds();
        printed.text().parse().unwrap()
    }
}
