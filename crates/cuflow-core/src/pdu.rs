//! Packets of samples, which travel as messages.

use std::fmt;
use std::sync::Arc;

use crate::signal::{Dtype, Element};
use crate::value::Value;

/// A packet: samples of one type, with metadata. Clones share the samples.
#[derive(Clone, PartialEq)]
pub struct Pdu {
    /// What is known of it.
    pub meta: Vec<(String, Value)>,
    /// Behind one pointer, since every [`Value`], and so every tap of a filter, has a PDU's size.
    samples: Arc<Samples>,
}

#[derive(PartialEq)]
struct Samples {
    dtype: Dtype,
    len: usize,
    /// Words keep every type aligned.
    words: Vec<u64>,
}

impl Pdu {
    /// A packet with a copy of `samples`.
    pub fn new<T: Element>(meta: Vec<(String, Value)>, samples: &[T]) -> Self {
        Self::from_bytes(meta, T::DTYPE, bytemuck::cast_slice(samples))
    }

    /// A packet with a copy of `bytes`, read as `dtype`.
    ///
    /// # Panics
    /// If they are not whole samples.
    pub fn from_bytes(meta: Vec<(String, Value)>, dtype: Dtype, bytes: &[u8]) -> Self {
        assert!(bytes.len().is_multiple_of(dtype.size()), "a PDU ends in part of a sample");
        let (len, words) = (bytes.len() / dtype.size(), bytemuck::pod_collect_to_vec(bytes));
        Self { meta, samples: Arc::new(Samples { dtype, len, words }) }
    }

    /// The type of its samples.
    pub fn dtype(&self) -> Dtype {
        self.samples.dtype
    }

    /// How many samples it has.
    pub fn len(&self) -> usize {
        self.samples.len
    }

    /// Whether it has no samples.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The bytes of its samples.
    pub fn bytes(&self) -> &[u8] {
        &bytemuck::cast_slice(&self.samples.words)[..self.len() * self.dtype().size()]
    }

    /// Its samples, if they are of this type.
    pub fn samples<T: Element>(&self) -> Option<&[T]> {
        (T::DTYPE == self.dtype()).then(|| bytemuck::cast_slice(self.bytes()))
    }
}

impl fmt::Debug for Pdu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Pdu({:?}, {} {:02x?})", self.meta, self.dtype(), self.bytes())
    }
}
