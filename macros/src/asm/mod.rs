//! Each folder's `asm!`: checks lines of assembly, and has a builder read them with their values.

mod check;
mod template;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use isaform_compiler::{Module, Source, compile};
use isaform_core::Arch;
use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::{format_ident, quote, quote_spanned};
use syn::parse::{Parse, ParseStream};
use syn::{LitInt, LitStr};

use self::template::Template;

/// The processors of each folder that this process has compiled.
static FOLDERS: Mutex<BTreeMap<Folder, Vec<&'static Arch>>> = Mutex::new(BTreeMap::new());

/// Says where the definitions of one folder are.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Folder {
    /// Tells apart the calls of `define!` in a crate, and in an editor those before and after a change.
    serial: usize,
    /// The base and the root of its own source, and then of the built-in one if there is one.
    paths: Vec<String>,
    name: String,
}

/// What the macro of a folder passes on.
pub struct Input {
    folder: Folder,
    builder: TokenTree,
    lines: Vec<LitStr>,
    values: Vec<(Ident, TokenTree)>,
}

/// The macro of `module`, which was compiled from `sources`.
pub fn declare(module: &Module, sources: &[&Source]) -> TokenStream {
    static SERIAL: AtomicUsize = AtomicUsize::new(0);
    let paths = sources.iter().flat_map(|source| match source {
        Source::Disk { base, root } => vec![base.display().to_string(), root.display().to_string()],
        Source::Memory { .. } => Vec::new(),
    });
    let serial = SERIAL.fetch_add(1, Ordering::Relaxed);
    let folder = Folder { serial, paths: paths.collect(), name: module.name.clone() };
    let Folder { paths, name, .. } = &folder;
    // An exported macro is at the root of its crate, so it needs a name that no other has.
    let exported = format_ident!("isaform_asm_{serial}");
    let items = quote! {
        /// Appends lines of assembly to a builder, with a Rust value in place of each `{name}`.
        ///
        /// It takes the builder, string literals, and any `name = value`. A line that no values
        /// could make right is a compile error. It gives a `Result<()>`, since a value may not fit.
        #[doc(hidden)]
        #[macro_export]
        #[allow(non_local_definitions)]
        macro_rules! #exported {
            ($builder:expr $(, $line:literal)+ $(, $name:ident = $value:expr)* $(,)?) => {
                ::isaform::macros::asm!(#serial [#(#paths)*] #name ($builder) [$($line)+] $($name ($value))*)
            };
        }

        #[doc(inline)]
        #[allow(unused_imports)]
        pub use #exported as asm;
    };
    FOLDERS.lock().unwrap().insert(folder, module.processors.clone());
    items
}

impl Parse for Input {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let literals = |input: ParseStream<'_>| {
            let list;
            syn::bracketed!(list in input);
            std::iter::from_fn(|| (!list.is_empty()).then(|| list.parse()))
                .collect::<syn::Result<Vec<LitStr>>>()
        };
        let serial = input.parse::<LitInt>()?.base10_parse()?;
        let paths = literals(input)?.iter().map(LitStr::value).collect();
        let folder = Folder { serial, paths, name: input.parse::<LitStr>()?.value() };
        let (builder, lines, mut values) = (input.parse()?, literals(input)?, Vec::new());
        while !input.is_empty() {
            values.push((input.parse()?, input.parse()?));
        }
        Ok(Self { folder, builder, lines, values })
    }
}

impl Folder {
    fn processors(&self) -> Result<Vec<&'static Arch>, String> {
        let mut folders = FOLDERS.lock().map_err(|error| error.to_string())?;
        if let Some(processors) = folders.get(self) {
            return Ok(processors.clone());
        }
        let sources = self.paths.as_chunks().0.iter();
        let sources = sources
            .map(|[base, root]| Source::Disk { base: PathBuf::from(base), root: root.into() });
        let sources: Vec<_> = sources.collect();
        let own = sources.first().ok_or("these definitions are not on disk")?;
        let outcome = compile(own, sources.get(1), Some(std::slice::from_ref(&self.name))).outcome;
        let processors = outcome.map_err(|faults| faults.to_string())?.processors.to_vec();
        Ok(folders.entry(self.clone()).or_insert(processors).clone())
    }
}

pub fn expand(Input { folder, builder, lines, values }: &Input) -> syn::Result<TokenStream> {
    let processors = folder.processors().map_err(|it| syn::Error::new(Span::call_site(), it))?;
    let template = Template::parse(lines)?;
    check::lines(&processors, &template)?;
    for (index, (name, _)) in values.iter().enumerate() {
        if values[..index].iter().any(|(other, _)| other == name) {
            return Err(syn::Error::new(name.span(), format!("`{name}` is given twice")));
        } else if !template.holes.contains(name) {
            return Err(syn::Error::new(name.span(), format!("no line has `{{{name}}}`")));
        }
    }
    // Values that are given are worked out in the order written, and each only once.
    let captured = template.holes.iter().filter(|&hole| values.iter().all(|it| it.0 != *hole));
    let given = values.iter().map(|(name, value)| match value {
        TokenTree::Group(group) => (name, group.stream()),
        _ => (name, quote! { #value }),
    });
    let all: Vec<_> = given.chain(captured.map(|name| (name, quote! { #name }))).collect();
    let text = template.format(|hole| all.iter().position(|it| it.0 == hole).unwrap_or_default());
    let arguments = all.iter().map(|(name, value)| {
        quote_spanned! { name.span()=> ::isaform::typed::Splice::spliced(#value) }
    });
    Ok(quote! { #builder.assemble_spliced(::core::format_args!(#text #(, #arguments)*)) })
}
