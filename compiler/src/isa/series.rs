//! `[series]`: one line of the definitions that stands for several instructions.

use super::Context;
use super::rows::MAX_COUNT;
use crate::report::Name;

/// One of the instructions that a name with `{series}` in it stands for.
#[derive(Default)]
pub struct Member {
    pub op: u64,
    texts: Vec<(String, String)>,
}

impl Member {
    pub fn spell(&self, name: &Name) -> Name {
        Name::new(
            name.span(),
            self.texts
                .iter()
                .fold(name.to_string(), |name, (series, text)| name.replace(series, text)),
        )
    }
}

impl Context<'_> {
    /// Every way to fill in the `{series}` of a name. `defined` is how many mnemonics there are
    /// so far, which count towards the limit.
    pub fn series_members(self, name: &Name, defined: usize) -> Option<Vec<Member>> {
        let mut members = vec![Member::default()];
        for series in
            name.get_ref().split('{').skip(1).map(|rest| rest.split('}').next().unwrap_or(rest))
        {
            let items = self.schema.series.find(&name.with(series), self.report)?;
            if defined + members.len() * items.len() > MAX_COUNT {
                let message = format!("an instruction set has at most {MAX_COUNT} mnemonics");
                return self.report.fail(name.span(), message);
            }
            let extend = |member: &Member, (text, op): (&Name, &u64)| Member {
                op: member.op.saturating_add(*op),
                texts: [member.texts.as_slice(), &[(format!("{{{series}}}"), text.to_string())]]
                    .concat(),
            };
            members = members
                .iter()
                .flat_map(|member| items.iter().map(|item| extend(member, item)))
                .collect();
        }
        Some(members)
    }
}
