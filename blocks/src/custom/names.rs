//! The names that a flowgraph gives to things in its code.

use anyhow::Result;
use cuflow_core::Dtype;

use crate::refusal::refuse;

const KEYWORDS: &str = "\
    alignas alignof and and_eq asm auto bitand bitor bool break case catch char \
    char16_t char32_t class compl const const_cast constexpr continue decltype default delete do \
    double dynamic_cast else enum explicit export extern false float for friend goto if inline int \
    long mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected \
    public register reinterpret_cast return short signed sizeof static static_assert static_cast \
    struct switch template this thread_local throw true try typedef typeid typename typeof union \
    unsigned using virtual void volatile wchar_t while xor xor_eq";

/// What CUDA, the headers and the generated code have taken.
const TAKEN: &str = "threadIdx blockIdx blockDim gridDim warpSize uint64 custom Complex Table \
    INLINE INFINITY M_PI NAN NULL";

/// The names in one block's code, each with the parameter that gave it.
pub struct Names {
    reserved: &'static [&'static str],
    claimed: Vec<(String, &'static str)>,
}

impl Names {
    pub fn new(reserved: &'static [&'static str]) -> Self {
        Self { reserved, claimed: Vec::new() }
    }

    pub fn claim(&mut self, name: &str, param: &'static str) -> Result<()> {
        check_identifier(name, param)?;
        if self.reserved.contains(&name) {
            let help = format!("choose a name other than {}", self.reserved.join(", "));
            return Err(refuse(param, format!("the name `{name}` is already in use"), help));
        }
        if let Some((_, first)) = self.claimed.iter().find(|(known, _)| known == name) {
            let message = match *first == param {
                true => format!("`{name}` is in `{param}` twice"),
                false => format!("`{name}` is in both `{first}` and `{param}`"),
            };
            return Err(refuse(param, message, "give each its own name"));
        }
        self.claimed.push((name.into(), param));
        Ok(())
    }
}

pub fn is_word_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

pub fn check_identifier(name: &str, param: &str) -> Result<()> {
    let among = |words: &str| words.split_whitespace().any(|word| word == name);
    let starts_well = name.starts_with(|c: char| !c.is_ascii_digit()) && !name.starts_with("__");
    if !starts_well || !name.chars().all(is_word_character) {
        let help = "use ASCII letters, digits and `_`, and start with a letter";
        return Err(refuse(param, format!("`{name}` cannot be a name in C++"), help));
    }
    if among(KEYWORDS) || among(TAKEN) || Dtype::NAMES.contains(&name) {
        let message = format!("`{name}` is a reserved word in a block's code");
        return Err(refuse(param, message, format!("choose another name, such as `{name}_`")));
    }
    Ok(())
}
