use std::ffi::{CString, c_char};

use minijinja::syntax::SyntaxConfig;
use minijinja::value::{Kwargs, ValueKind};
use minijinja::{Environment, Error, ErrorKind, Value};
use serde_json::Value as Json;

use crate::{Outcome, Text, attempt, on_large_stack};

/// Has no extension, so nothing is escaped.
const NAME: &str = "template";

/// One unit pays for an instruction or for 64 bytes, so this bounds both time and memory.
const FUEL: u64 = 2_000_000;
const DEEPEST_RECURSION: usize = 100;

type FormatNow = extern "C" fn(format: *const c_char, buffer: *mut u8, size: usize) -> usize;

fn refusal(message: impl ToString) -> Error {
    Error::new(ErrorKind::InvalidOperation, message.to_string())
}

/// Unlike Jinja's filter, that of transformers leaves HTML's characters alone.
fn tojson(value: &Value, options: Kwargs) -> Result<String, Error> {
    options.get::<Option<Value>>("ensure_ascii")?;
    let escaped = minijinja::filters::tojson(value, None, options)?.to_string();
    let restore = |part: &str| {
        let part = part.replace(r"\u003c", "<").replace(r"\u003e", ">");
        part.replace(r"\u0026", "&").replace(r"\u0027", "'")
    };
    Ok(escaped
        .split(r"\\")
        .map(restore)
        .collect::<Vec<_>>()
        .join(r"\\"))
}

/// As in Python, none is not iterable, and strings and dicts are sequences.
fn add_python_tests(jinja: &mut Environment) {
    use ValueKind::{Map, Seq, String};
    jinja.add_test("iterable", |value: &Value| {
        !value.is_none() && value.try_iter().is_ok()
    });
    jinja.add_test("sequence", |value: &Value| {
        matches!(value.kind(), Map | Seq | String)
    });
}

fn to_value(json: Json) -> Value {
    match json {
        Json::Null => Value::from(()),
        Json::Bool(flag) => Value::from(flag),
        Json::Number(number) => match number.as_i64() {
            Some(whole) => Value::from(whole),
            None => Value::from(number.as_f64()),
        },
        Json::String(text) => Value::from(text),
        Json::Array(items) => items.into_iter().map(to_value).collect(),
        Json::Object(fields) => Value::from_pairs(
            fields
                .into_iter()
                .map(|(name, field)| (name, to_value(field))),
        ),
    }
}

#[unsafe(no_mangle)]
extern "C" fn paddock_template_new(
    source: Text,
    format_now: FormatNow,
    made: &mut Option<Box<Environment<'static>>>,
) -> Outcome {
    attempt(|| {
        let mut jinja = Environment::new();
        jinja.set_syntax(
            SyntaxConfig::builder()
                .trim_blocks(true)
                .lstrip_blocks(true)
                .build()?,
        );
        jinja.set_fuel(Some(FUEL));
        jinja.set_recursion_limit(DEEPEST_RECURSION);
        jinja.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
        add_python_tests(&mut jinja);
        jinja.add_filter("tojson", tojson);
        jinja.add_function("raise_exception", |why: String| {
            Err::<Value, _>(refusal(why))
        });
        jinja.add_function("strftime_now", move |format: String| {
            let format = CString::new(format).map_err(refusal)?;
            let mut buffer = [0; 256];
            let size = format_now(format.as_ptr(), buffer.as_mut_ptr(), buffer.len());
            Ok::<_, Error>(String::from_utf8_lossy(&buffer[..size]).into_owned())
        });
        jinja.add_template_owned(NAME, source.to_str()?.to_owned())?;
        *made = Some(Box::new(jinja));
        Ok(Vec::new())
    })
}

#[unsafe(no_mangle)]
extern "C" fn paddock_template_free(jinja: Option<Box<Environment<'static>>>) {
    drop(jinja);
}

#[unsafe(no_mangle)]
extern "C" fn paddock_template_render(jinja: &Environment<'static>, variables: Text) -> Outcome {
    attempt(|| {
        let variables = to_value(serde_json::from_str(variables.to_str()?)?);
        // A template can nest lists as deeply as its fuel lasts, and dropping them recurses.
        let rendered = on_large_stack(|| jinja.get_template(NAME)?.render(variables))??;
        Ok(rendered.into_bytes())
    })
}
