//! Makes arrays, and converts them between types and to and from bytes.

use crate::expr::array::combine;
use crate::expr::ast::Binary;
use crate::expr::element::Element as E;
use crate::expr::library::function::{Call, Function, define};
use crate::expr::{Object, Result};

pub const FUNCTIONS: &[Function] = &[
    define("array", "object dtype?", array),
    define("asarray", "a dtype?", array),
    define("zeros", "shape dtype?", |call| filled(call, &Object::Float(0.0), 1)),
    define("ones", "shape dtype?", |call| filled(call, &Object::Float(1.0), 1)),
    define("full", "shape fill_value dtype?", |call| filled(call, &call.object(1), 2)),
    define("zeros_like", "a dtype?", |call| filled_like(call, 0)),
    define("ones_like", "a dtype?", |call| filled_like(call, 1)),
    define("arange", "start stop? step? dtype?", arange),
    define("linspace", "start stop num? endpoint? retstep? dtype?", linspace),
    define("frombuffer", "buffer dtype?", from_buffer),
    define("unpackbits", "a axis? count? bitorder?", unpack_bits),
    define("packbits", "a axis? bitorder?", pack_bits),
    define("bool_", "x", |call| convert(call, E::Bool)),
    define("uint8", "x", |call| convert(call, E::Uint8)),
    define("ubyte", "x", |call| convert(call, E::Uint8)),
    define("int8", "x", |call| convert(call, E::Int8)),
    define("byte", "x", |call| convert(call, E::Int8)),
    define("uint16", "x", |call| convert(call, E::Uint16)),
    define("int16", "x", |call| convert(call, E::Int16)),
    define("uint32", "x", |call| convert(call, E::Uint32)),
    define("int32", "x", |call| convert(call, E::Int32)),
    define("int64", "x", |call| convert(call, E::Int64)),
    define("float32", "x", |call| convert(call, E::Float32)),
    define("float64", "x", |call| convert(call, E::Float64)),
    define("double", "x", |call| convert(call, E::Float64)),
    define("complex64", "x", |call| convert(call, E::Complex64)),
    define("complex128", "x", |call| convert(call, E::Complex128)),
];

pub fn convert(call: &mut Call<'_>, element: E) -> Result<Object> {
    call.operand(0)?.map(element, call.budget, |number| Ok(number.clone()))
}

fn array(call: &mut Call<'_>) -> Result<Object> {
    let own = call.operand(0)?.element;
    convert(call, call.or(1, Call::element, own)?)
}

fn filled(call: &mut Call<'_>, fill: &Object, dtype: usize) -> Result<Object> {
    let len = match call.object(0) {
        Object::Sequence(_) => match call.each(0, Object::as_int, "integers")?[..] {
            [len] if len >= 0 => len as usize,
            _ => return Err(call.refuse("the shape must be one length")),
        },
        _ => call.size(0)?,
    };
    call.or(dtype, Call::element, E::of(fill)?)?.array(len, call.budget, |_| Ok(fill.clone()))
}

fn filled_like(call: &mut Call<'_>, fill: i64) -> Result<Object> {
    let model = call.operand(0)?;
    model.map(call.or(1, Call::element, model.element)?, call.budget, |_| Ok(Object::Int(fill)))
}

fn arange(call: &mut Call<'_>) -> Result<Object> {
    let (start, stop) = match call.object(1) {
        Object::None => (Object::Int(0), call.object(0)),
        stop => (call.object(0), stop),
    };
    let step = call.or(2, |call, position| Ok(call.object(position)), Object::Int(1))?;
    let own = [&start, &stop, &step]
        .into_iter()
        .try_fold(E::Int64, |widest, number| E::of(number).map(|element| widest.max(element)))?;
    let span = match start.as_int().zip(stop.as_int()) {
        Some((start, stop)) => Some((i128::from(stop) - i128::from(start)) as f64),
        None => combine(Binary::Subtract, own, &stop, &start)?.as_float(),
    };
    let len = span.zip(step.as_float()).map(|(span, step)| (span / step).ceil());
    let len = len.filter(|len| len.is_finite());
    let len = len.ok_or_else(|| call.refuse("the numbers must be real, and the step not zero"))?;
    // NumPy steps by the difference of the first two elements, as they are once converted.
    let element = call.or(3, Call::element, own)?;
    let second = combine(Binary::Add, own, &start, &step)?;
    let step = combine(Binary::Subtract, element, &second, &start)?;
    element.array(len as usize, call.budget, |at| {
        let offset = combine(Binary::Multiply, element, &Object::Int(at as i64), &step)?;
        if at == 1 { Ok(second.clone()) } else { combine(Binary::Add, element, &start, &offset) }
    })
}

fn linspace(call: &mut Call<'_>) -> Result<Object> {
    let (start, stop, len) = (call.float(0)?, call.float(1)?, call.or(2, Call::size, 50)?);
    let has_end = call.or(3, |call, position| call.object(position).truth(), true)?;
    if call.object(4).is_true() {
        return Err(call.refuse("`retstep` is not supported"));
    }
    let steps = len.saturating_sub(has_end.into()).max(1);
    let element = call.or(5, Call::element, E::Float64)?;
    element.array(len, call.budget, |at| {
        let value =
            if at == steps { stop } else { at as f64 * ((stop - start) / steps as f64) + start };
        Ok(Object::Float(if element.is_integer() { value.floor() } else { value }))
    })
}

fn from_buffer(call: &mut Call<'_>) -> Result<Object> {
    let (bytes, element) = (call.bytes(0)?, call.or(1, Call::element, E::Float64)?);
    if !bytes.len().is_multiple_of(element.dtype().size()) {
        return Err(call.refuse(format!("{} bytes are not whole elements", bytes.len())));
    }
    call.budget.allocate(bytes.len())?;
    element.array_of(&element.decode(&bytes), call.budget)
}

pub fn to_bytes(call: &mut Call<'_>) -> Result<Object> {
    let array = call.operand(0)?;
    call.budget.allocate(array.items().len() * array.element.dtype().size())?;
    let mut bytes = Vec::new();
    array.items().iter().for_each(|number| array.element.encode(number, &mut bytes));
    Object::bytes(bytes)
}

/// What to XOR a bit's place in its byte with, to get its shift.
fn bit_order(call: &mut Call<'_>, position: usize) -> Result<usize> {
    if !matches!(call.object(1), Object::None | Object::Int(0 | -1)) {
        return Err(call.refuse("there is only one axis"));
    }
    match call.object(position) {
        Object::None => Ok(7),
        Object::Str(order) if &*order == "big" => Ok(7),
        Object::Str(order) if &*order == "little" => Ok(0),
        _ => Err(call.refuse("`bitorder` must be 'big' or 'little'")),
    }
}

fn unpack_bits(call: &mut Call<'_>) -> Result<Object> {
    let (bytes, order) = (call.operand(0)?, bit_order(call, 3)?);
    if bytes.element != E::Uint8 {
        return Err(call.refuse("it takes an array of uint8"));
    }
    E::Uint8.array(call.or(2, Call::size, 8 * bytes.items().len())?, call.budget, |at| {
        let byte = bytes.items().get(at / 8).and_then(Object::as_int).unwrap_or(0);
        Ok(Object::Int(byte >> ((at % 8) ^ order) & 1))
    })
}

fn pack_bits(call: &mut Call<'_>) -> Result<Object> {
    let (bits, order) = (call.operand(0)?, bit_order(call, 2)?);
    if bits.element >= E::Float32 {
        return Err(call.refuse("it takes an array of integers"));
    }
    call.budget.spend(bits.items().len())?;
    E::Uint8.array(bits.items().len().div_ceil(8), call.budget, |at| {
        let byte = bits.items()[8 * at..].iter().take(8).enumerate();
        Ok(Object::Int(byte.map(|(place, bit)| i64::from(bit.is_true()) << (place ^ order)).sum()))
    })
}
