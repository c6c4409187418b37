//! Memory tokens in the comments of assembly, as StinkyTofu writes them: `// st.token:3,4`.

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;

use super::Inst;

const MARK: &str = "st.token:";

impl Inst {
    /// Takes the comment after it, and the tokens in that.
    pub(super) fn read_remarks(&mut self, mut comment: String) {
        let (details, mut from) = (self.details_mut(), 0);
        while let Some(start) = comment[from..].find(MARK).map(|at| from + at) {
            from = start + MARK.len();
            let word = comment[from..].split(char::is_whitespace).next().unwrap_or_default();
            let tokens = word.trim_end_matches(',').split(',').map(str::parse::<u32>);
            // What is no list of numbers stays a comment, and the instruction may touch anything.
            let Ok(tokens) = tokens.collect::<Result<Vec<_>, _>>() else { continue };
            details.tokens.extend(tokens);
            let rest = comment[from + word.len()..].trim_start();
            comment = format!("{}{rest}", &comment[..start]).trim_end_matches([',', ' ']).into();
            from = start.min(comment.len());
        }
        details.tokens.sort_unstable();
        details.tokens.dedup();
        details.comment = Some(comment).filter(|it| !it.is_empty() || details.tokens.is_empty());
    }

    /// The remark that gives its tokens, if it has any.
    pub(super) fn token_remark(&self) -> Option<String> {
        let tokens: Vec<_> = self.tokens().iter().map(u32::to_string).collect();
        (!tokens.is_empty()).then(|| format!("{MARK}{}", tokens.join(",")))
    }

    /// Its comment, in a spelling that gives it no tokens.
    pub(super) fn comment_remark(&self) -> Option<String> {
        Some(self.comment()?.replace(MARK, &MARK.replace(':', " :")))
    }
}
