//! The fields of a context packet.

use cuflow_core::Value;

use super::{CONTEXT, Words, write_prologue};
use crate::files::sample::{SampleFormat, Scalar};
use crate::network::udp::header::Flaw;

const CHANGED: u32 = 31;
const RF_FREQUENCY: u32 = 27;
const SAMPLE_RATE: u32 = 21;
const PAYLOAD_FORMAT: u32 = 15;
/// Each of these adds a word of indicators, whose fields come after all that are read here.
const MORE_INDICATORS: u64 = 0b1110;
/// This gives every field attributes, which moves them all.
const ATTRIBUTES: u64 = 1 << 7;

const STEPS_IN_A_HERTZ: f64 = (1 << 20) as f64;
const STEPS_IN_A_DECIBEL: f64 = 128.0;

/// Of a payload format, whether it is complex, its kind of number, and the bits in each.
const FORMAT_MASK: u64 = 0x7f00_0fff << 32;

enum Field {
    Hertz(&'static str),
    Level,
    /// Two stages.
    Gain,
    Format,
    /// So many words.
    Unread(usize),
}

/// By indicator bit, from 30 down.
const FIELDS: [Field; 16] = [
    Field::Unread(1),
    Field::Hertz("bandwidth"),
    Field::Hertz("if_frequency"),
    Field::Hertz("rf_frequency"),
    Field::Hertz("rf_offset"),
    Field::Hertz("if_offset"),
    Field::Level,
    Field::Gain,
    Field::Unread(1),
    Field::Hertz("sample_rate"),
    Field::Unread(2),
    Field::Unread(1),
    Field::Unread(1),
    Field::Unread(2),
    Field::Unread(1),
    Field::Format,
];

#[derive(Default, PartialEq)]
pub struct Context {
    values: Vec<(&'static str, f64)>,
    payload_format: Option<u64>,
}

impl Context {
    /// `None` for one whose fields have attributes.
    pub fn parse(fields: &[u8]) -> Result<Option<Self>, Flaw> {
        let (mut words, mut context) = (Words(fields), Self::default());
        let indicators = words.read(1)?;
        if indicators & ATTRIBUTES != 0 {
            return Ok(None);
        }
        words.read((indicators & MORE_INDICATORS).count_ones() as usize)?;
        let decibels = |half: u64| f64::from(half as i16) / STEPS_IN_A_DECIBEL;
        for (_, field) in (0..CHANGED).rev().zip(FIELDS).filter(|f| indicators >> f.0 & 1 != 0) {
            match field {
                Field::Hertz(name) => {
                    context.values.push((name, words.read(2)? as i64 as f64 / STEPS_IN_A_HERTZ));
                }
                Field::Level => context.values.push(("reference_level", decibels(words.read(1)?))),
                Field::Gain => {
                    let stages = words.read(1)?;
                    context.values.push(("gain", decibels(stages) + decibels(stages >> 16)));
                }
                Field::Format => context.payload_format = Some(words.read(2)?),
                Field::Unread(count) => _ = words.read(count)?,
            }
        }
        Ok(Some(context))
    }

    fn get(&self, name: &str) -> Option<f64> {
        self.values.iter().find(|known| known.0 == name).map(|known| known.1)
    }

    pub fn rate(&self) -> Option<f64> {
        self.get("sample_rate").filter(|rate| *rate > 0.0)
    }

    /// The radio frequency that 0 Hz stands for.
    pub fn centre(&self) -> Option<f64> {
        let [offset, image] = ["rf_offset", "if_frequency"].map(|name| self.get(name));
        Some(self.get("rf_frequency")? + offset.unwrap_or(0.0) - image.unwrap_or(0.0))
    }

    pub fn contradicts(&self, format: SampleFormat) -> bool {
        self.payload_format.is_some_and(|stated| stated & FORMAT_MASK != payload_format(format))
    }

    pub fn to_value(&self) -> Value {
        Value::map(self.values.iter().map(|&(name, value)| (name, value.into())))
    }
}

fn payload_format(format: SampleFormat) -> u64 {
    let kind = match format.scalar {
        Scalar::I8 | Scalar::I16 | Scalar::I24 | Scalar::I32 => 0x00,
        Scalar::F32 => 0x0e,
        Scalar::F64 => 0x0f,
        Scalar::U8 | Scalar::WavU8 | Scalar::U16 | Scalar::U32 => 0x10,
    };
    let last_bit = 8 * format.scalar.size() as u64 - 1;
    (u64::from(format.complex) << 29 | kind << 24 | last_bit << 6 | last_bit) << 32
}

/// Makes the context packets of a stream.
pub struct ContextWriter {
    stream: u32,
    format: SampleFormat,
    rate: Option<f64>,
    packets: u64,
    last_frequency: Option<f64>,
}

impl ContextWriter {
    pub fn new(stream: u32, format: SampleFormat, rate: Option<f64>) -> Self {
        Self { stream, format, rate, packets: 0, last_frequency: None }
    }

    /// The packet that holds from the sample `at` on.
    pub fn packet(&mut self, at: u64, frequency: Option<f64>) -> Vec<u8> {
        let hertz = |value: f64| (value * STEPS_IN_A_HERTZ).round() as i64 as u64;
        let fields = [
            (RF_FREQUENCY, frequency.map(hertz)),
            (SAMPLE_RATE, self.rate.map(hertz)),
            (PAYLOAD_FORMAT, Some(payload_format(self.format))),
        ];
        let is_new = self.packets == 0 || frequency != self.last_frequency;
        let (mut indicators, mut body) = (u32::from(is_new) << CHANGED, Vec::new());
        for (bit, value) in fields.into_iter().filter_map(|(bit, value)| Some((bit, value?))) {
            indicators |= 1 << bit;
            body.extend(value.to_be_bytes());
        }
        body.splice(..0, indicators.to_be_bytes());
        let mut packet = Vec::new();
        write_prologue(&mut packet, CONTEXT, self.stream, self.packets, at, body.len());
        packet.extend(body);
        (self.packets, self.last_frequency) = (self.packets + 1, frequency);
        packet
    }
}
