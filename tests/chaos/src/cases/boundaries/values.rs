//! The values at and past the edges of a schema. Pure.

use harness::json::{at, fields, items, text};
use serde_json::{Value, json};

/// Text that would be something else in a URL, a header, a log line, a template or a query.
const ACTIVE: &str = "a/../%00?x=1#\r\nX: \u{1b}[31m {{.}} $(id) \"'\\ \u{202e}\u{feff}İß💥";
/// Where the schema sets no limit.
const LONG_TEXT: u64 = 20_000;
const LONG_LIST: u64 = 300;

/// Each field's pointer, with its values. A list's items are at index 0.
pub fn of_schema(pointer: &str, schema: &Value) -> Vec<(String, Vec<Value>)> {
    let mut all = vec![(pointer.to_owned(), of_field(schema))];
    for (name, field) in fields(schema, "/properties") {
        all.extend(of_schema(&format!("{pointer}/{name}"), field));
    }
    all.extend(schema.get("items").into_iter().flat_map(|item| of_schema(&format!("{pointer}/0"), item)));
    all
}

fn of_field(schema: &Value) -> Vec<Value> {
    let limit = |name| at(schema, name).as_u64();
    let mut values = match text(schema, "/type") {
        _ if schema.get("enum").is_some() => [items(schema, "/enum"), &[json!("")]].concat(),
        "boolean" => vec![json!(true), json!(false)],
        "integer" | "number" => {
            let ends = ["/minimum", "/maximum"].into_iter().filter_map(|end| at(schema, end).as_i64());
            let near = ends.flat_map(|end| [end - 1, end, end + 1]);
            near.chain([0, -1, i32::MAX.into(), i64::MAX, i64::MIN]).map(Value::from).collect()
        }
        "string" => {
            let most = limit("/maxLength").unwrap_or(LONG_TEXT);
            let plain =
                ["", " ", "0", "-1s", "9999999999999999999h", "arn:aws:::", "0000-00-00", ACTIVE].map(Value::from);
            plain.into_iter().chain([repeated("x", most), repeated("é", most), repeated("x", most + 1)]).collect()
        }
        "array" => {
            let most = limit("/maxItems").unwrap_or(LONG_LIST);
            let item = |index| least(at(schema, "/items"), index);
            vec![json!([]), json!([item(0), item(0)]), (0..most).map(item).collect(), (0..=most).map(item).collect()]
        }
        _ if schema.get("additionalProperties").is_some() => {
            let many = (0..LONG_LIST).map(|index| (format!("key-{index}"), "value")).collect();
            vec![
                json!({}),
                json!({ "": "" }),
                json!({ ACTIVE: ACTIVE }),
                json!({ "aws:x": repeated("x", LONG_TEXT) }),
                many,
            ]
        }
        _ => vec![json!({})],
    };
    values.push(Value::Null);
    values.dedup();
    values
}

/// The smallest value that the schema may take. It differs with `index` where it can.
fn least(schema: &Value, index: u64) -> Value {
    match (items(schema, "/enum").first(), text(schema, "/type")) {
        (Some(choice), _) => choice.clone(),
        (None, "boolean") => json!(true),
        (None, "integer" | "number") => json!(index + 1),
        (None, "string") => json!(format!("{:012}", index + 1)),
        (None, "array") => json!([least(at(schema, "/items"), index)]),
        _ => {
            let required = items(schema, "/required").iter().filter_map(Value::as_str);
            required.map(|name| (name, least(at(schema, &format!("/properties/{name}")), index))).collect()
        }
    }
}

pub fn of_annotation() -> Vec<Value> {
    let plain =
        ["", " TRUE\r\n", "0", "-1", "443", "65536", "99999999999999999999", "a, b,,", "{}", r#"{"name": 1"#, ACTIVE];
    plain.map(Value::from).into_iter().chain([repeated("1,", 50_000)]).collect()
}

fn repeated(text: &str, times: u64) -> Value {
    (0..times).map(|_| text).collect::<String>().into()
}

pub fn shown(value: &Value) -> String {
    let whole = value.to_string();
    let start: String = whole.chars().take(60).collect();
    if start == whole { whole } else { format!("{start}… ({} bytes)", whole.len()) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_field_gets_the_values_on_both_sides_of_its_limits() {
        let port = json!({ "type": "integer", "minimum": 1, "maximum": 65535 });
        let range = json!({ "type": "object", "required": ["port"], "properties": { "port": port } });
        let schema = json!({ "properties": { "ranges": { "type": "array", "maxItems": 2, "items": range } } });
        let all = of_schema("", &schema);
        let of = |pointer| all.iter().find(|(known, _)| known == pointer).map(|(_, values)| values.clone()).unwrap();
        assert!([0, 1, 65_535, 65_536].iter().all(|port| of("/ranges/0/port").contains(&json!(port))));
        assert!(of("/ranges").contains(&json!([{ "port": 1 }, { "port": 2 }])));
        assert!(of("/ranges").contains(&json!([{ "port": 1 }, { "port": 2 }, { "port": 3 }])));
    }
}
