//! The expression language: a subset of Python, evaluated with bounds on time and size.
//!
//! It knows nothing of the file that an expression came from. Spans are byte ranges within the
//! text that was parsed.

mod account;
mod arithmetic;
mod array;
mod ast;
mod budget;
mod callable;
mod compare;
mod convert;
mod dict;
mod element;
mod error;
mod eval;
mod format;
mod imports;
mod lexer;
mod library;
mod object;
mod parser;
mod repr;
mod strings;
mod subscript;
mod template;

#[cfg(test)]
mod tests;

pub(crate) use account::Account;
pub(crate) use ast::Expr;
pub(crate) use budget::Budget;
pub(crate) use error::{Error, Result};
pub(crate) use eval::{Scope, unknown_name};
pub(crate) use imports::Imports;
pub(crate) use lexer::is_name;
pub(crate) use object::Object;

/// A range of bytes in some text.
pub(crate) type Span = std::ops::Range<usize>;
