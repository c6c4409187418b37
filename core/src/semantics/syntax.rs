//! The text of the language, to a tree.

use alloc::boxed::Box;
use alloc::format;
use alloc::vec::Vec;

use super::Result;

/// How deep expressions may nest, which keeps the stack small.
const MAX_DEPTH: usize = 64;

/// The binary operators, from those that bind least. They are Rust's, in Rust's order.
const LEVELS: [&[&str]; 9] = [
    &["||"],
    &["&&"],
    &["==", "!=", "<=", ">=", "<", ">"],
    &["|"],
    &["^"],
    &["&"],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];
const PAIRS: [&str; 9] = ["||", "&&", "==", "!=", "<=", ">=", "<<", ">>", ".."];

pub type Name = &'static str;

#[derive(Debug)]
pub enum Expr {
    Integer(i128),
    Real(f64),
    Text(&'static str),
    Name(Name),
    Unary(Name, Box<Self>),
    Binary(Name, Box<[Self; 2]>),
    /// `x.name`: a property, or the bits of `x` as a type.
    Dot(Box<Self>, Name),
    Index(Box<[Self; 2]>),
    /// `x[high:low]`
    Slice(Box<[Self; 3]>),
    Call(Name, Vec<Self>),
    List(Vec<Self>),
    /// A name, its first value, its end and a body. It gives the list of the body's values.
    For(Name, Box<[Self; 3]>),
    If(Box<[Self; 3]>),
    Let(Name, Box<Self>),
    Assign(Box<[Self; 2]>),
    /// It gives the value of its last statement.
    Block(Vec<Self>),
}

pub fn parse(text: &'static str) -> Result<Expr> {
    Ok(parse_with_calls(text)?.0)
}

pub fn parse_with_calls(text: &'static str) -> Result<(Expr, Vec<Name>)> {
    let mut parser = Parser { rest: text.trim_start(), depth: 0, calls: Vec::new() };
    Ok((parser.statements("")?, parser.calls))
}

struct Parser {
    /// It starts with a token.
    rest: &'static str,
    depth: usize,
    calls: Vec<Name>,
}

fn is_in_word(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

impl Parser {
    /// The next token, which is empty at the end.
    fn peek(&self) -> &'static str {
        let rest = self.rest;
        let word_from =
            |at: usize| rest[at..].find(|it| !is_in_word(it)).map_or(rest.len(), |n| at + n);
        let length = match rest.chars().next() {
            None => 0,
            Some('0'..='9') => match rest.as_bytes()[word_from(0)..] {
                [b'.', b'0'..=b'9', ..] => word_from(word_from(0) + 1),
                _ => word_from(0),
            },
            Some('\'') => rest[1..].find('\'').map_or(1, |end| end + 2),
            Some(first) if is_in_word(first) => word_from(0),
            Some(_) if PAIRS.iter().any(|pair| rest.starts_with(pair)) => 2,
            Some(first) => first.len_utf8(),
        };
        &rest[..length]
    }

    fn take(&mut self) -> &'static str {
        let token = self.peek();
        self.rest = self.rest[token.len()..].trim_start();
        token
    }

    fn eat(&mut self, token: &str) -> bool {
        self.peek() == token && self.take() == token
    }

    fn unexpected<T>(&self, wanted: &str) -> Result<T> {
        Err(match self.rest.lines().next() {
            Some(line) => format!("expected {wanted} before `{line}`"),
            None => format!("expected {wanted} at the end"),
        })
    }

    fn expect(&mut self, token: &str) -> Result<()> {
        if self.eat(token) { Ok(()) } else { self.unexpected(&format!("`{token}`")) }
    }

    fn name(&mut self) -> Result<Name> {
        let is_name = self.rest.starts_with(|it: char| it.is_ascii_alphabetic());
        if is_name { Ok(self.take()) } else { self.unexpected("a name") }
    }

    /// Counts one more level of the tree. Whoever adds levels restores `depth` afterwards.
    fn deepen(&mut self) -> Result<()> {
        self.depth += 1;
        match self.depth {
            ..=MAX_DEPTH => Ok(()),
            _ => Err(format!("expressions nest at most {MAX_DEPTH} deep")),
        }
    }

    fn statements(&mut self, end: &str) -> Result<Expr> {
        let mut statements = Vec::new();
        while !self.eat(end) {
            let has_braces = matches!(self.peek(), "if" | "for");
            statements.push(if has_braces { self.primary()? } else { self.statement()? });
            if !self.eat(";") && !has_braces && self.peek() != end {
                return self.unexpected("`;`");
            }
        }
        Ok(Expr::Block(statements))
    }

    fn statement(&mut self) -> Result<Expr> {
        if self.eat("let") {
            let name = self.name()?;
            self.expect("=")?;
            return Ok(Expr::Let(name, self.expression()?.into()));
        }
        let left = self.expression()?;
        Ok(if self.eat("=") { Expr::Assign([left, self.expression()?].into()) } else { left })
    }

    fn block(&mut self) -> Result<Expr> {
        self.expect("{")?;
        self.statements("}")
    }

    fn expression(&mut self) -> Result<Expr> {
        self.deepen()?;
        let mut expression = self.binary(0)?;
        if self.eat("?") {
            let chosen = self.expression()?;
            self.expect(":")?;
            expression = Expr::If([expression, chosen, self.expression()?].into());
        }
        self.depth -= 1;
        Ok(expression)
    }

    fn binary(&mut self, lowest: usize) -> Result<Expr> {
        let (depth, mut left) = (self.depth, self.unary()?);
        loop {
            let token = self.peek();
            let level = LEVELS.iter().position(|level| level.contains(&token));
            let Some(level) = level.filter(|&level| level >= lowest) else { break };
            self.deepen()?;
            left = Expr::Binary(self.take(), [left, self.binary(level + 1)?].into());
        }
        self.depth = depth;
        Ok(left)
    }

    fn unary(&mut self) -> Result<Expr> {
        let depth = self.depth;
        self.deepen()?;
        let mut value = match self.peek() {
            "-" | "~" | "!" => Expr::Unary(self.take(), self.unary()?.into()),
            _ => self.primary()?,
        };
        while matches!(self.peek(), "." | "[") {
            self.deepen()?;
            if self.take() == "." {
                value = Expr::Dot(value.into(), self.name()?);
                continue;
            }
            let index = self.expression()?;
            value = match self.eat(":") {
                true => Expr::Slice([value, index, self.expression()?].into()),
                false => Expr::Index([value, index].into()),
            };
            self.expect("]")?;
        }
        self.depth = depth;
        Ok(value)
    }

    fn primary(&mut self) -> Result<Expr> {
        self.deepen()?;
        let token = self.peek();
        let value = if token == "{" {
            self.block()?
        } else if self.eat("(") {
            let inner = self.expression()?;
            self.expect(")").map(|()| inner)?
        } else if self.eat("[") {
            self.list()?
        } else if self.eat("if") {
            let (condition, chosen) = (self.expression()?, self.block()?);
            let other = if self.eat("else") { self.primary()? } else { Expr::Block(Vec::new()) };
            Expr::If([condition, chosen, other].into())
        } else if self.eat("for") {
            let (name, first, end) = self.range()?;
            Expr::For(name, [first, end, self.block()?].into())
        } else if token.len() > 1 && token.starts_with('\'') {
            Expr::Text(self.take().trim_matches('\''))
        } else if token.starts_with(|it: char| it.is_ascii_digit()) {
            number(self.take()).ok_or_else(|| format!("`{token}` is not a number"))?
        } else {
            let name = self.name().or_else(|_| self.unexpected("a value"))?;
            if self.eat("(") {
                self.calls.push(name);
                Expr::Call(name, self.items(Vec::new(), ")")?)
            } else {
                Expr::Name(name)
            }
        };
        self.depth -= 1;
        Ok(value)
    }

    fn range(&mut self) -> Result<(Name, Expr, Expr)> {
        let name = self.name()?;
        self.expect("in")?;
        let first = self.expression()?;
        self.expect("..")?;
        Ok((name, first, self.expression()?))
    }

    fn list(&mut self) -> Result<Expr> {
        let item = self.expression()?;
        if !self.eat("for") {
            return self.items([item].into(), "]").map(Expr::List);
        }
        let (name, first, end) = self.range()?;
        self.expect("]")?;
        Ok(Expr::For(name, [first, end, item].into()))
    }

    fn items(&mut self, mut items: Vec<Expr>, end: &str) -> Result<Vec<Expr>> {
        while !self.eat(end) {
            if !items.is_empty() && !self.eat(",") {
                return self.unexpected(&format!("`,` or `{end}`"));
            }
            items.push(self.expression()?);
        }
        Ok(items)
    }
}

fn number(token: &str) -> Option<Expr> {
    let integer = match token.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16),
        None if token.contains('.') => return token.parse().ok().map(Expr::Real),
        None => token.parse(),
    };
    integer.ok().map(|value| Expr::Integer(value.into()))
}
