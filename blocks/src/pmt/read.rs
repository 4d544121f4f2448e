//! Reads PMTs as values.

use anyhow::{Context, Result, bail, ensure};
use cuflow_core::{Pdu, Value};
use num_complex::Complex64;

use super::*;

pub(super) const MAX_DEPTH: usize = 32;
/// One byte can become a value of 56, so a message's size does not bound them well enough.
pub(super) const MOST_VALUES: usize = 1 << 22;

/// How much of the limits the PMTs of one message have used.
#[derive(Default)]
pub struct Allowance {
    depth: usize,
    values: usize,
}

/// The bytes that are yet to be read.
pub struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    fn bytes(&mut self, count: usize) -> Result<&'a [u8]> {
        self.0.split_off(..count).context("it is cut off")
    }

    pub fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        Ok(self.bytes(N)?.try_into()?)
    }

    fn real(&mut self) -> Result<f64> {
        self.array().map(f64::from_be_bytes)
    }

    pub fn dict(&mut self) -> Result<Vec<(String, Value)>> {
        match self.value()? {
            Value::Map(entries) => Ok(entries),
            Value::None => Ok(Vec::new()),
            other => bail!("it has {other} in place of a dict"),
        }
    }

    pub fn value(&mut self) -> Result<Value> {
        self.value_within(&mut Allowance::default())
    }

    /// As [`value`](Self::value), for one of several that share the limits.
    pub fn value_within(&mut self, used: &mut Allowance) -> Result<Value> {
        ensure!(used.depth < MAX_DEPTH, "it is nested over {MAX_DEPTH} deep");
        ensure!(used.values < MOST_VALUES, "it has over {MOST_VALUES} values; send a PDU");
        used.depth += 1;
        used.values += 1;
        let value = self.by_type(used);
        used.depth -= 1;
        value
    }

    fn is_at_entry(&self) -> bool {
        matches!(self.0, [PAIR | DICT, PAIR, SYMBOL, ..])
    }

    fn by_type(&mut self, used: &mut Allowance) -> Result<Value> {
        if self.is_at_entry() {
            return self.entries(used);
        }
        Ok(match self.array::<1>()?[0] {
            TRUE => true.into(),
            FALSE => false.into(),
            SYMBOL => self.text()?.into(),
            INT32 => i32::from_be_bytes(self.array()?).into(),
            REAL => self.real()?.into(),
            COMPLEX => Complex64::new(self.real()?, self.real()?).into(),
            NIL => Value::None,
            PAIR | DICT => self.pairs(used)?,
            VECTOR | TUPLE => {
                let count = u32::from_be_bytes(self.array()?);
                Value::List((0..count).map(|_| self.value_within(used)).collect::<Result<_>>()?)
            }
            SAMPLES => self.samples(Vec::new())?.into(),
            UINT64 => {
                let count = u64::from_be_bytes(self.array()?);
                i64::try_from(count).map_or(Value::Real(count as f64), Value::Int)
            }
            INT64 => i64::from_be_bytes(self.array()?).into(),
            other => bail!("it has a value of unknown type {other:#04x}"),
        })
    }

    fn text(&mut self) -> Result<String> {
        let length = u16::from_be_bytes(self.array()?);
        Ok(String::from_utf8_lossy(self.bytes(length.into())?).into_owned())
    }

    fn entries(&mut self, used: &mut Allowance) -> Result<Value> {
        let mut entries = Vec::new();
        while self.is_at_entry() {
            self.bytes(3)?;
            entries.push((self.text()?, self.value_within(used)?));
        }
        ensure!(self.array()? == [NIL], "a dict does not end");
        Ok(Value::Map(entries))
    }

    /// A PDU, a pair, or a chain of pairs that is a list. A pair with a name is a table of one.
    fn pairs(&mut self, used: &mut Allowance) -> Result<Value> {
        let mut values = match (self.value_within(used)?, self.0) {
            (Value::Map(meta), [SAMPLES, rest @ ..]) => return self.pdu(meta, rest),
            (Value::None, [SAMPLES, rest @ ..]) => return self.pdu(Vec::new(), rest),
            (first, _) => vec![first],
        };
        while matches!(self.0, [PAIR | DICT, ..]) && !self.is_at_entry() {
            self.bytes(1)?;
            values.push(self.value_within(used)?);
        }
        match (&values[..], self.value_within(used)?) {
            (_, Value::None) => {}
            ([Value::Text(key)], value) => return Ok(Value::map([(&**key, value)])),
            (_, last) => values.push(last),
        }
        Ok(Value::List(values))
    }

    fn pdu(&mut self, meta: Vec<(String, Value)>, samples: &'a [u8]) -> Result<Value> {
        self.0 = samples;
        self.samples(meta).map(Value::from)
    }

    fn samples(&mut self, meta: Vec<(String, Value)>) -> Result<Pdu> {
        let [code] = self.array()?;
        let known = SAMPLE_TYPES.get(usize::from(code));
        let &(dtype, part) = known.with_context(|| format!("it has a vector of type {code}"))?;
        let (count, [padding]) = (u32::from_be_bytes(self.array()?), self.array()?);
        self.bytes(padding.into())?;
        let mut bytes = self.bytes(count as usize * dtype.size())?.to_vec();
        bytes.chunks_mut(part).for_each(<[u8]>::reverse);
        Ok(Pdu::from_bytes(meta, dtype, &bytes))
    }
}
