//! What an instruction computes, as its definitions have it.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use crate::Opcode;

/// The line of `opcode`, what its series stand for, and the functions that these call themselves.
pub fn lines(opcode: Opcode) -> Vec<String> {
    let Some((table, line)) = opcode.arch().isa.semantics.zip(opcode.semantic_line()) else {
        return Vec::new();
    };
    let texts = || line.members.iter().map(|it| it.1).chain([line.text]);
    let words = || texts().flat_map(|it| it.split(|it: char| !it.is_alphanumeric() && it != '_'));
    let members = line.members.iter().map(|(name, text)| format!("where {name} = {text}"));
    let called = table.functions.iter().filter(|it| words().any(|word| word == it.name));
    let functions = called.map(|it| match it.parameters {
        [] => format!("where {} = {}", it.name, it.body),
        parameters => format!("where {}({}) = {}", it.name, parameters.join(", "), it.body),
    });
    let own = if line.text.is_empty() { "nothing that a run can see" } else { line.text };
    [own.into()].into_iter().chain(members).chain(functions).collect()
}
