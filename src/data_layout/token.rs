//! One token of a data-layout string, such as `p270:32:32`.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::fmt;
use core::str::FromStr;

use super::TABLE;
use crate::table::{LayoutParameter, LayoutTokenKind, ParameterDefault};
use crate::{Error, ErrorKind, Result, Span};

/// One token, with the parameters it leaves out filled in.
#[derive(Clone)]
pub struct Token {
    pub(super) rule: &'static LayoutTokenKind,
    letters: String,
    name: Option<String>,
    values: Vec<Value>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
struct Value {
    number: u32,
    /// As written, with any leading zeros. None were, if it is a default.
    digits: usize,
}

type Fault = (ErrorKind, String);

impl Token {
    /// The name of its kind in the definitions, such as `pointer`.
    pub fn kind(&self) -> &'static str {
        self.rule.name
    }

    /// What stands between its prefix and its numbers: a mangling mode, or a pointer's flags.
    pub fn letters(&self) -> &str {
        &self.letters
    }

    /// The name that it gives its address space: the `global` of `p1(global):64:64`.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// Each parameter's name and value. Sizes and alignments are in bits.
    pub fn parameters(&self) -> impl Iterator<Item = (&'static str, u32)> {
        all_parameters(self.rule).map(|it| it.label).zip(self.values.iter().map(|it| it.number))
    }

    /// The value of the parameter `name`.
    pub fn get(&self, name: &str) -> Option<u32> {
        self.parameters().find(|&(label, _)| label == name).map(|(_, value)| value)
    }

    /// What tells it from other tokens of its kind: a size, or an address space.
    pub fn key(&self) -> Option<u32> {
        self.rule.key.map(|index| self.values[index].number)
    }

    /// Whether LLVM joins it with others of its kind, instead of taking the last.
    pub(super) fn adds_up(&self) -> bool {
        self.rule.more.is_some()
    }

    /// The word for its letter.
    pub(super) fn word(&self) -> Option<&'static str> {
        let mut letters = self.rule.letter.iter();
        letters.find(|(letter, _)| self.letters.starts_with(*letter)).map(|&(_, word)| word)
    }

    pub(super) fn meaning(&self) -> String {
        let letters = (!self.letters.is_empty() && !self.rule.ignored).then(|| match self.word() {
            Some(word) if self.values.is_empty() => word.into(),
            _ => format!("flags={}", self.letters),
        });
        let parameters = self.parameters().map(|(label, value)| format!("{label}={value}"));
        let name = self.name().map(|name| format!("name={name}"));
        letters.into_iter().chain(name).chain(parameters).collect::<Vec<String>>().join(" ")
    }

    fn read(text: &str) -> Result<Self, Fault> {
        let has_letter =
            |rule: &LayoutTokenKind| rule.letter.iter().any(|it| text.starts_with(it.0));
        let mut rules =
            TABLE.kinds.iter().filter(|rule| !rule.prefix.is_empty() || has_letter(rule));
        let (rule, rest) = rules
            .find_map(|rule| Some((rule, text.strip_prefix(rule.prefix)?)))
            .ok_or_else(|| (ErrorKind::UnknownName, "no kind of token starts like this".into()))?;
        let malformed = || (ErrorKind::Syntax, format!("expected `{}`", syntax(rule)));
        let after_letters = match rule.letter {
            _ if rule.ignored => "",
            [] => rest.trim_start_matches(|c| rule.flags.contains(c)),
            letters => {
                rest.strip_prefix(|c| letters.iter().any(|it| it.0 == c)).ok_or_else(malformed)?
            }
        };
        let letters = rest[..rest.len() - after_letters.len()].into();
        let mut parts = after_letters.split(':');
        let head = parts.next().unwrap_or_default();
        let (head, name) = match (head.split_once('('), rule.reserved_names) {
            (Some((head, rest)), Some(reserved)) => {
                let name =
                    rest.strip_suffix(')').filter(|it| !it.is_empty()).ok_or_else(malformed)?;
                if reserved.contains(&name) {
                    return Err((ErrorKind::Repeated, format!("the name `{name}` is reserved")));
                }
                (head, Some(name.into()))
            }
            _ => (head, None),
        };
        let mut token = Self { rule, letters, name, values: Vec::new() };

        let mut parts = [head].into_iter().chain(parts);
        if !rule.has_head && parts.next() != Some("") {
            return Err(malformed());
        }
        for (index, parameter) in all_parameters(rule).enumerate() {
            let is_head = rule.has_head && index == 0;
            let value =
                match (parts.next().filter(|it| !(is_head && it.is_empty())), &parameter.default) {
                    (Some(digits), _)
                        if !digits.is_empty() && digits.bytes().all(|it| it.is_ascii_digit()) =>
                    {
                        let number = digits.parse().unwrap_or(u32::MAX);
                        token
                            .check(parameter, number)
                            .map_err(|why| (ErrorKind::OutOfRange, why))?;
                        Value { number, digits: digits.len() }
                    }
                    (None, _) if index >= rule.parameters.len() => break,
                    (None, &ParameterDefault::Number { value }) => {
                        Value { number: value, digits: 0 }
                    }
                    (None, &ParameterDefault::SameAs { parameter }) => {
                        Value { digits: 0, ..token.values[parameter] }
                    }
                    (Some(_), _) | (None, ParameterDefault::Required) => return Err(malformed()),
                };
            token.values.push(value);
        }
        if parts.next().is_some() {
            return Err(malformed());
        }
        token.check_whole().map_err(|why| (ErrorKind::OutOfRange, why))?;
        Ok(token)
    }

    fn check(&self, parameter: &LayoutParameter, number: u32) -> Result<(), String> {
        let LayoutParameter { label, min, max, .. } = *parameter;
        let other = |index: usize| (self.rule.parameters[index].label, self.values[index].number);
        let is_alignment = number == 0 || number.is_power_of_two() && number >= u8::BITS;
        if !(min..=max).contains(&number) {
            Err(format!("`{label}` must be {min} to {max}"))
        } else if parameter.alignment && !is_alignment {
            Err(format!("`{label}` must be 8 times a power of two"))
        } else if let Some((name, _)) = parameter.at_least.map(other).filter(|it| number < it.1) {
            Err(format!("`{label}` cannot be less than `{name}`"))
        } else if let Some((name, _)) = parameter.at_most.map(other).filter(|it| number > it.1) {
            Err(format!("`{label}` cannot be more than `{name}`"))
        } else {
            Ok(())
        }
    }

    fn check_whole(&self) -> Result<(), String> {
        let label = |index: usize| self.rule.parameters[index].label;
        if let Some(index) = self.rule.flags_need
            && !self.letters.is_empty()
            && self.values[index].number == 0
        {
            return Err(format!("`{}` 0 cannot have flags", label(index)));
        }
        match &self.rule.pinned {
            Some(pin)
                if self.key() == Some(pin.key)
                    && self.values[pin.parameter].number != pin.value =>
            {
                Err(format!("`{}` must be {} here", label(pin.parameter), pin.value))
            }
            _ => Ok(()),
        }
    }
}

/// Has no end, if the last may repeat.
fn all_parameters(kind: &LayoutTokenKind) -> impl Iterator<Item = &LayoutParameter> {
    kind.parameters.iter().chain(kind.more.iter().cycle())
}

fn colon(kind: &LayoutTokenKind, index: usize) -> &'static str {
    if index == 0 && kind.has_head { "" } else { ":" }
}

/// Its grammar, for messages: `i<size>:<abi>[:<preferred>]`.
fn syntax(kind: &LayoutTokenKind) -> String {
    let letters: Vec<String> = kind.letter.iter().map(|&(letter, _)| letter.into()).collect();
    let letters = (!letters.is_empty()).then(|| format!("({})", letters.join("|")));
    let flags = kind.flags.chars().map(|flag| format!("[{flag}]"));
    let parameters = kind.parameters.iter().enumerate().map(|(index, it)| match it.default {
        ParameterDefault::Required => format!("{}<{}>", colon(kind, index), it.label),
        _ => format!("[{}<{}>]", colon(kind, index), it.label),
    });
    let mut parameters: Vec<_> = parameters.collect();
    if kind.reserved_names.is_some() {
        parameters.insert(kind.has_head.into(), "[(<name>)]".into());
    }
    let more = kind.more.iter().map(|it| format!("[:<{}>]...", it.label));
    [kind.prefix.into()]
        .into_iter()
        .chain(letters)
        .chain(flags)
        .chain(parameters)
        .chain(more)
        .collect()
}

impl FromStr for Token {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::read(text).map_err(|(kind, why)| {
            let message = match text {
                "" => "a token is empty; there is a `-` too many".into(),
                _ => format!("bad token `{}`: {why}", text.escape_debug()),
            };
            Error::new(kind, Span::new(0, text.len()), message)
        })
    }
}

impl fmt::Display for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.rule.prefix, self.letters)?;
        for (index, value) in self.values.iter().enumerate() {
            let colon = colon(self.rule, index);
            if let Some(name) = self.name().filter(|_| index == self.rule.has_head.into()) {
                write!(f, "({name})")?;
            }
            if value.digits > 0 {
                let digits = &mut itoa::Buffer::new();
                let digits = digits.format(value.number);
                write!(f, "{colon}{}{digits}", "0".repeat(value.digits - digits.len()))?;
            }
        }
        Ok(())
    }
}

impl fmt::Debug for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl PartialEq for Token {
    fn eq(&self, other: &Self) -> bool {
        (self.kind(), &self.letters, &self.name, &self.values)
            == (other.kind(), &other.letters, &other.name, &other.values)
    }
}

impl Eq for Token {}
