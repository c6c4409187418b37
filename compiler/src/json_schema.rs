//! The JSON schema of a file of definitions, made from the types that the resolvers read.

use std::borrow::Cow;
use std::cell::RefCell;

use schemars::generate::SchemaSettings;
use schemars::transform::transform_subschemas;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde_json::{Map, Value, json};

use crate::report::Spanned;
use crate::{Source, compile};

type MakeSchema = fn(&mut SchemaGenerator) -> Schema;

thread_local! {
    /// Each top-level key that a resolver has asked for, with what makes the schema of its type.
    static KEYS: RefCell<Vec<(&'static str, MakeSchema)>> = RefCell::default();
}

pub(crate) fn note<T: JsonSchema>(key: &'static str) {
    KEYS.with_borrow_mut(|keys| keys.push((key, SchemaGenerator::subschema_for::<T>)));
}

/// The schema, as the text of a file.
pub fn json_schema() -> String {
    // To compile an empty folder makes each resolver ask for its keys, so no list of them is needed.
    KEYS.take();
    compile(
        &Source::Memory { root: "empty".into(), files: vec![("empty/a.toml", "schema = 1")] },
        None,
        None,
    );
    let mut generator = SchemaSettings::draft07().into_generator();
    let mut keys: Map<_, _> = KEYS
        .take()
        .into_iter()
        .map(|(key, schema)| (key.into(), schema(&mut generator).into()))
        .collect();
    keys.insert("schema".into(), json!({ "const": 1 }));
    keys.insert("extends".into(), generator.subschema_for::<Vec<String>>().into());
    let mut schema = json_schema!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "isaform definitions",
        "type": "object",
        "properties": keys,
        "additionalProperties": false,
        "definitions": generator.take_definitions(true),
    });
    make_partial(&mut schema);
    format!("{:#}\n", schema.as_value())
}

/// A file holds part of a folder, so no key is required, and `false` removes one that is inherited.
fn make_partial(schema: &mut Schema) {
    transform_subschemas(&mut make_partial, schema);
    for key in ["required", "default", "format"] {
        schema.remove(key);
    }
    let removable =
        |value: &mut Value| *value = json!({ "anyOf": [value.take(), { "const": false }] });
    schema
        .get_mut("additionalProperties")
        .into_iter()
        .filter(|it| it.is_object())
        .for_each(removable);
    schema
        .get_mut("properties")
        .and_then(Value::as_object_mut)
        .into_iter()
        .flat_map(Map::values_mut)
        .for_each(removable);
}

impl<T: JsonSchema> JsonSchema for Spanned<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        T::schema_name()
    }

    fn schema_id() -> Cow<'static, str> {
        format!("Spanned<{}>", T::schema_id()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        generator.subschema_for::<T>()
    }
}
