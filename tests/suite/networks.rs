//! The UDP and ZeroMQ blocks, over loopback.

mod bench;
mod files;
mod gnuradio;
mod udp;
mod vita49;
mod zeromq;

use crate::support::Suite;

pub fn add(suite: &mut Suite) {
    files::add(suite);
    gnuradio::add(suite);
    udp::add(suite);
    vita49::add(suite);
    zeromq::add(suite);
}
