//! The header of NumPy's files. A kernel sees only the bytes after it.

use std::io::{self, Read};
use std::path::Path;

const MAGIC: &[u8] = b"\x93NUMPY";
/// The data starts at a multiple of this.
const ALIGN: usize = 64;
const MAX_HEADER: usize = 1 << 20;
const ELEMENTS: [&str; 11] =
    ["u8", "i8", "u16", "i16", "u32", "i32", "u64", "i64", "f16", "f32", "f64"];

pub fn is_named(path: &Path) -> bool {
    path.extension().is_some_and(|it| it.eq_ignore_ascii_case("npy"))
}

/// The header of a flat array of so many bytes.
pub fn header(element: &str, bytes: usize) -> Result<Vec<u8>, String> {
    let bits = ELEMENTS.contains(&element).then(|| element[1..].parse::<usize>().ok()).flatten();
    let size =
        bits.ok_or_else(|| format!("an output's type is one of {}", ELEMENTS.join(", ")))? / 8;
    if !bytes.is_multiple_of(size) {
        return Err(format!("{bytes} bytes are no whole number of {element}"));
    }
    let (kind, count) = (&element[..1], bytes / size);
    let text =
        format!("{{'descr': '<{kind}{size}', 'fortran_order': False, 'shape': ({count},), }}");
    let start = MAGIC.len() + 4;
    let length = (start + text.len() + 1).next_multiple_of(ALIGN) - start;
    let text = format!("{text:0$}\n", length - 1);
    Ok([MAGIC, &[1, 0], &(length as u16).to_le_bytes(), text.as_bytes()].concat())
}

/// Reads a header, and says how many bytes should follow it.
pub fn read_header(mut file: impl Read) -> io::Result<(Vec<u8>, usize)> {
    let mut header = Vec::new();
    let mut take = |count: usize| {
        let start = header.len();
        header.resize(start + count.min(MAX_HEADER), 0);
        file.read_exact(&mut header[start..]).ok().map(|()| header[start..].to_vec())
    };
    let text = take(MAGIC.len() + 2).filter(|it| it.starts_with(MAGIC)).and_then(|start| {
        let length = take(if start[MAGIC.len()] == 1 { 2 } else { 4 })?;
        take(length.iter().rev().fold(0, |all, &byte| all << 8 | usize::from(byte)))
    });
    let text = text.ok_or_else(|| {
        io::Error::other("this is named as a file of NumPy's, and does not start as one")
    })?;
    Ok((header, data_size(&String::from_utf8_lossy(&text)).map_err(io::Error::other)?))
}

fn data_size(dictionary: &str) -> Result<usize, &'static str> {
    let text = dictionary.replace(char::is_whitespace, "").replace('"', "'");
    let value = |start: &str, end: char| Some(text.split_once(start)?.1.split_once(end)?.0);
    let element = value("'descr':'", '\'').ok_or("only arrays of plain numbers can be read")?;
    let size = match element.as_bytes() {
        [b'>', ..] => {
            return Err(
                "this array is big-endian; save `array.astype(array.dtype.newbyteorder('<'))`",
            );
        }
        [b'<' | b'|', b'b' | b'i' | b'u' | b'f' | b'c' | b'V', ..] => {
            element[2..].parse::<usize>().ok()
        }
        _ => None,
    };
    let size = size.ok_or("only arrays of plain numbers can be read")?;
    if text.contains("'fortran_order':True") {
        return Err("this array is in Fortran's order; save `numpy.ascontiguousarray(array)`");
    }
    let total = value("'shape':(", ')').and_then(|shape| {
        shape.split_terminator(',').try_fold(size, |all, it| all.checked_mul(it.parse().ok()?))
    });
    total.ok_or("the shape of this array cannot be read")
}
