//! Packs tables into an `Image`, and writes the `static`s that hold it.

use std::any::TypeId;
use std::collections::HashMap;

use isaform_core::table::{Packer, Pinned, RegisterFile, Stored, number_bytes};
use proc_macro2::{Literal, TokenStream};
use quote::quote;

#[derive(Default)]
pub struct ImageWriter {
    bytes: Vec<u8>,
    text: String,
    /// Where each value starts in `bytes`, by its number.
    places: Vec<usize>,
    /// The bytes of the value that is being packed.
    current: Vec<u8>,

    texts: HashMap<&'static str, usize>,
    slices: HashMap<&'static [u8], usize>,
    /// The number of each value. One that has been met is known by its address, and a new one that
    /// equals it by its bytes.
    by_address: HashMap<(TypeId, usize), usize>,
    by_content: HashMap<(TypeId, Vec<u8>), usize>,

    /// By number, each pinned value's index in its list below.
    pinned: HashMap<usize, usize>,
    register_files: Vec<TokenStream>,
    layouts: Vec<TokenStream>,
    records: Vec<TokenStream>,
}

impl ImageWriter {
    /// The expression for a `Lazy` of `value`.
    pub fn lazy<T: Stored>(&mut self, value: &'static T) -> TokenStream {
        let number = value.share(self);
        quote! { statics::Lazy::packed(&statics::IMAGE, #number) }
    }

    /// The expression for a `LazyList` of `values`, with cells of its own.
    pub fn lazy_list<T: Stored>(
        &mut self,
        ty: &TokenStream,
        values: impl Iterator<Item = &'static T>,
    ) -> TokenStream {
        let numbers: Vec<_> = values.map(|value| value.share(self)).collect();
        let (count, start) = (numbers.len(), self.list(&numbers));
        quote! {{
            static CELLS: [statics::Cell<#ty>; #count] = [const { statics::Cell::new() }; #count];
            statics::LazyList::packed(&CELLS, &statics::IMAGE, #start)
        }}
    }

    /// The expression for `Packed` rows.
    pub fn packed<const N: usize>(&mut self, rows: &'static [[u8; N]]) -> TokenStream {
        let (start, count) = (self.bytes(rows.as_flattened()), rows.len());
        quote! { statics::Packed::at(&statics::BYTES, #start, #count) }
    }

    /// The expression for a reference to a value that has a `static` of its own.
    pub fn reference(&mut self, value: Pinned) -> TokenStream {
        let (list, number) = match value {
            Pinned::RegisterFile(file) => (quote! { REGISTER_FILES }, file.share(self)),
            Pinned::Layout(layout) => (quote! { LAYOUTS }, layout.share(self)),
            Pinned::Record(record) => (quote! { RECORDS }, record.share(self)),
        };
        let index = self.pin(value, number);
        quote! { &statics::#list[#index] }
    }

    /// Adds a list of 32-bit numbers, and says where.
    fn list(&mut self, numbers: &[usize]) -> usize {
        let start = self.bytes.len();
        self.bytes.extend(numbers.iter().flat_map(|&number| (number as u32).to_le_bytes()));
        start
    }

    /// The module `statics`, which the expressions need in scope.
    pub fn into_module(mut self) -> TokenStream {
        let places = std::mem::take(&mut self.places);
        let (count, places) = (places.len(), self.list(&places));
        let Self { bytes, text, register_files, layouts, records, .. } = self;
        let (size, bytes) = (bytes.len(), Literal::byte_string(&bytes));
        let [file_count, layout_count, record_count] =
            [&register_files, &layouts, &records].map(Vec::len);
        quote! {
            #[allow(dead_code, unused_imports)]
            mod statics {
                pub use ::isaform::inst::{Link, Relatives};
                pub use ::isaform::table::*;
                use super::statics;

                pub static BYTES: [u8; #size] = *#bytes;
                static CELLS: [AnyCell; #count] = [const { AnyCell::new() }; #count];
                pub static REGISTER_FILES: [RegisterFile; #file_count] = [#(#register_files),*];
                pub static LAYOUTS: [Layout; #layout_count] = [#(Layout(#layouts)),*];
                pub static RECORDS: [RecordLayout; #record_count] = [#(RecordLayout(#records)),*];
                pub static IMAGE: Image = Image {
                    bytes: &BYTES,
                    text: #text,
                    places: #places,
                    cells: &CELLS,
                    register_files: &REGISTER_FILES,
                    layouts: &LAYOUTS,
                    records: &RECORDS,
                };
            }
        }
    }
}

impl Packer for ImageWriter {
    fn number(&mut self, number: u64) {
        self.current.extend(number_bytes(number));
    }

    fn text(&mut self, text: &'static str) -> usize {
        *self.texts.entry(text).or_insert_with(|| {
            self.text.push_str(text);
            self.text.len() - text.len()
        })
    }

    fn bytes(&mut self, bytes: &'static [u8]) -> usize {
        *self.slices.entry(bytes).or_insert_with(|| {
            self.bytes.extend(bytes);
            self.bytes.len() - bytes.len()
        })
    }

    fn share(&mut self, identity: (TypeId, usize), pack: &dyn Fn(&mut dyn Packer)) -> usize {
        if let Some(&number) = self.by_address.get(&identity) {
            return number;
        }
        let outer = std::mem::take(&mut self.current);
        pack(self);
        let content = std::mem::replace(&mut self.current, outer);
        let number =
            *self.by_content.entry((identity.0, content)).or_insert_with_key(|(_, content)| {
                self.places.push(self.bytes.len());
                self.bytes.extend(content);
                self.places.len() - 1
            });
        self.by_address.insert(identity, number);
        number
    }

    fn pin(&mut self, value: Pinned, number: usize) -> usize {
        if let Some(&index) = self.pinned.get(&number) {
            return index;
        }
        let (item, list) = match value {
            Pinned::RegisterFile(file) => (register_file(file), &mut self.register_files),
            Pinned::Layout(layout) => (self.lazy(layout.0.force()), &mut self.layouts),
            Pinned::Record(record) => (self.lazy(record.0.force()), &mut self.records),
        };
        self.pinned.insert(number, list.len());
        list.push(item);
        list.len() - 1
    }
}

fn register_file(
    RegisterFile { name, prefix, count, halves, names }: &RegisterFile,
) -> TokenStream {
    let (prefix, halves) =
        (prefix.as_str(), option(halves.map(|[low, high]| quote! { [#low, #high] })));
    let names = names.iter().map(|(name, (index, count))| quote! { (#name, (#index, #count)) });
    quote! {
        RegisterFile { name: #name, prefix: Short::new(#prefix), count: #count, halves: #halves, names: &[#(#names),*] }
    }
}

pub fn option(value: Option<impl quote::ToTokens>) -> TokenStream {
    value.map_or(quote! { None }, |value| quote! { Some(#value) })
}
