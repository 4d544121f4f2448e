//! Between PDUs and tagged streams, in which a tag gives the length of the packet that it starts.

use anyhow::{Context, Result, bail, ensure};
use cuflow_core::{
    Batch, Block, BlockType, Builder, Done, Dtype, FromValue, Kind, Outbox, Param, Pdu, Signal,
    Stage, Tag, Value, Work, each_batch,
};

const LARGEST_PACKET: usize = 1 << 30;

pub fn length_key() -> Param {
    let doc = "The key of the tag that starts a packet, and whose value is its length in items.";
    Param::new("length_key", Kind::Text, doc).default("packet_len")
}

/// The length of the packet that a tag starts, in items of `size` bytes.
pub fn packet_items(tag: &Tag, size: usize) -> Result<usize> {
    let Tag { index, key, value, .. } = tag;
    let fits = |items: &usize| (1..=LARGEST_PACKET / size).contains(items);
    usize::from_value(value).filter(fits).with_context(|| {
        format!("`{key}` on item {index} is {value}, and a packet has from 1 item to 1 GiB")
    })
}

pub fn types() -> [BlockType; 3] {
    let mark = "Cuts a stream into packets of one length, by tagging the first item of each.";
    let gather = "Posts each packet of a tagged stream as a PDU, with its other tags as metadata. \
                  Items between packets are dropped, and so is a last packet that is cut short.";
    let spread = "Gives the samples of each PDU as a packet, with its metadata as tags.";
    [
        BlockType::new("stream_to_tagged_stream", mark, mark_packets)
            .param(Param::new("packet_len", Kind::Int(1, i64::MAX), "The items in each packet."))
            .param(length_key()),
        BlockType::new("tagged_stream_to_pdu", gather, |builder| {
            let (signal, key) = (builder.input(0).clone(), builder.get("length_key")?);
            builder.push(Stage::host(Vec::new(), |_| Ok(Gather { signal, key, packet: None })))
        })
        .outputs(&[])
        .message_outputs(&["pdus"])
        .param(length_key()),
        BlockType::new("pdu_to_tagged_stream", spread, |builder| {
            let (dtype, key) = (builder.get("dtype")?, builder.get("length_key")?);
            let mut signal = Signal::new(dtype);
            signal.rate = builder.get("rate")?;
            let spread = Spread { dtype, key, pdu: None, given: 0 };
            builder.push(Stage::host(vec![signal], |_| Ok(spread)).driven_by_messages())
        })
        .inputs(&[])
        .message_inputs(&["pdus"])
        .param(Param::new("dtype", Kind::Choice(Dtype::NAMES), "The PDUs' type.").default("uint8"))
        .param(Param::new("rate", Kind::Positive, "The stream's rate.").unit("S/s").optional())
        .param(length_key()),
    ]
}

fn mark_packets(builder: &mut Builder<'_>) -> Result<()> {
    let (length, key): (u64, String) = (builder.get("packet_len")?, builder.get("length_key")?);
    let mark = move |work: &mut Work<'_>| {
        let (first, end) = (work.index(), work.index() + work.items() as u64);
        for index in (first.next_multiple_of(length)..end).step_by(length as usize) {
            work.add_tag(0, Tag::new(index, &key, length as i64))?;
        }
        work.copy(0, 0)
    };
    let stage = Stage::beside_input(vec![builder.input(0).clone()], |_| Ok(each_batch(mark)));
    builder.push(stage.tag_spacing(length as f64))
}

struct Packet {
    /// The item after its last.
    end: u64,
    meta: Vec<(String, Value)>,
    bytes: Vec<u8>,
}

struct Gather {
    signal: Signal,
    key: String,
    packet: Option<Packet>,
}

impl Gather {
    fn packet_from(&self, tag: &Tag) -> Result<Packet> {
        let end = tag.index + packet_items(tag, self.signal.item_size())? as u64;
        Ok(Packet { end, meta: Vec::new(), bytes: Vec::new() })
    }
}

impl Block for Gather {
    fn work(&mut self, batch: Batch<'_>) -> Result<Done> {
        let work = batch.wait_for_work()?;
        let (first, size) = (work.index(), self.signal.item_size());
        let (mut at, end, mut tags) = (first, first + work.items() as u64, work.tags(0));
        while at < end {
            let mut packet = match self.packet.take() {
                Some(packet) => packet,
                None => {
                    let Some(start) = tags.iter().find(|tag| tag.key == self.key) else {
                        break;
                    };
                    at = start.index;
                    tags = &tags[tags.partition_point(|tag| tag.index < at)..];
                    self.packet_from(start)?
                }
            };
            let stop = packet.end.min(end);
            let (own, later) = tags.split_at(tags.partition_point(|tag| tag.index < stop));
            for tag in own {
                if tag.key != self.key {
                    packet.meta.retain(|(key, _)| *key != tag.key);
                    packet.meta.push((tag.key.clone(), tag.value.clone()));
                } else if tag.index > at || !packet.bytes.is_empty() {
                    bail!(
                        "a packet starts at item {}, within the one that ends at {}; after a change of \
                         rate, scale `{}` with tagged_stream_multiply_length",
                        tag.index,
                        packet.end,
                        tag.key
                    );
                }
            }
            let items = (at - first) as usize * size..(stop - first) as usize * size;
            packet.bytes.extend(&work.input::<u8>(0)[items]);
            (at, tags) = (stop, later);
            match stop == packet.end {
                true => work
                    .outbox()
                    .post(0, Pdu::from_bytes(packet.meta, self.signal.dtype, &packet.bytes))?,
                false => self.packet = Some(packet),
            }
        }
        work.mark_work_done()
    }
}

struct Spread {
    dtype: Dtype,
    key: String,
    pdu: Option<Pdu>,
    /// How many of its samples have gone.
    given: usize,
}

impl Block for Spread {
    fn message(&mut self, _: usize, message: Value, _: &Outbox) -> Result<()> {
        let Value::Pdu(pdu) = message else {
            bail!("it takes PDUs, not {message}");
        };
        let (wanted, given) = (self.dtype, pdu.dtype());
        ensure!(given == wanted, "it was given a PDU of {given}, and its `dtype` is {wanted}");
        (self.pdu, self.given) = (Some(pdu).filter(|pdu| !pdu.is_empty()), 0);
        Ok(())
    }

    fn work(&mut self, batch: Batch<'_>) -> Result<Done> {
        let Some(pdu) = self.pdu.as_ref().filter(|pdu| self.given < pdu.len()) else {
            return Ok(batch.await_message());
        };
        let mut work = batch.wait_for_work()?;
        if self.given == 0 {
            work.add_tag(0, Tag::new(work.index(), &self.key, pdu.len() as i64))?;
            for (key, value) in pdu.meta.iter().filter(|(key, _)| *key != self.key) {
                work.add_tag(0, Tag::new(work.index(), key, value.clone()))?;
            }
        }
        let (items, size) = (work.items().min(pdu.len() - self.given), self.dtype.size());
        let bytes = &pdu.bytes()[self.given * size..][..items * size];
        work.output(0)[..bytes.len()].copy_from_slice(bytes);
        work.produce(0, items);
        self.given += items;
        work.mark_work_done()
    }
}
