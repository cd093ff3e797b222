use std::fmt;

use json5::ErrorCode::{EofParsingObject, ExpectedOpeningBrace};
use json5::Position;
use json5::char::is_json5_line_terminator;
use serde::de::{DeserializeSeed, Error, MapAccess, SeqAccess, Visitor};
use serde::{Deserializer, Serialize};

use crate::{Outcome, Text, attempt};

#[repr(C)]
struct Json5Options {
    first_line: usize,
    max_depth: u32,
    nan_is_null: bool,
}

/// Writes what it visits as strict JSON, with a comma after it. The crate has no limit on depth.
struct Writer {
    json: Vec<u8>,
    levels_left: u32,
    nan_is_null: bool,
}

impl Writer {
    fn write<E: Error>(&mut self, value: impl Serialize) -> Result<(), E> {
        serde_json::to_writer(&mut self.json, &value).map_err(E::custom)?;
        self.json.push(b',');
        Ok(())
    }

    fn open<E: Error>(&mut self, bracket: u8) -> Result<(), E> {
        let too_deep = || E::custom("it nests too deeply");
        self.levels_left = self.levels_left.checked_sub(1).ok_or_else(too_deep)?;
        self.json.push(bracket);
        Ok(())
    }

    fn replace_comma(&mut self, with: &[u8]) {
        self.json.pop_if(|last| *last == b',');
        self.json.extend_from_slice(with);
    }
}

impl<'de> DeserializeSeed<'de> for &mut Writer {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<(), D::Error> {
        parser.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for &mut Writer {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a value")
    }

    fn visit_unit<E: Error>(self) -> Result<(), E> {
        self.write(())
    }

    fn visit_bool<E: Error>(self, value: bool) -> Result<(), E> {
        self.write(value)
    }

    fn visit_i64<E: Error>(self, value: i64) -> Result<(), E> {
        self.write(value)
    }

    fn visit_u64<E: Error>(self, value: u64) -> Result<(), E> {
        self.write(value)
    }

    fn visit_f64<E: Error>(self, value: f64) -> Result<(), E> {
        if !(value.is_finite() || self.nan_is_null) {
            return Err(E::custom("a number is not finite"));
        }
        self.write(value)
    }

    fn visit_str<E: Error>(self, value: &str) -> Result<(), E> {
        self.write(value)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        self.open(b'[')?;
        while items.next_element_seed(&mut *self)?.is_some() {}
        self.replace_comma(b"],");
        self.levels_left += 1;
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
        self.open(b'{')?;
        while fields.next_key_seed(&mut *self)?.is_some() {
            self.replace_comma(b":");
            fields.next_value_seed(&mut *self)?;
        }
        self.replace_comma(b"},");
        self.levels_left += 1;
        Ok(())
    }
}

fn offset_of(position: Position, text: &str) -> usize {
    let line_starts = text
        .match_indices(is_json5_line_terminator)
        .filter(|(at, _)| !text[*at..].starts_with("\r\n"))
        .map(|(at, terminator)| at + terminator.len());
    let start = line_starts.take(position.line).last().unwrap_or(0);
    let column = text[start..].char_indices().nth(position.column);
    column.map_or(text.len(), |(at, _)| start + at)
}

/// Writes the first value of `text`, and returns the offset of whatever follows it.
fn write_first(text: &str, writer: &mut Writer) -> Result<usize, json5::Error> {
    let mut parser = json5::Deserializer::from_str(text);
    parser.deserialize_any(&mut *writer)?;
    writer.replace_comma(b"");

    // The crate tells its position only in an error, so ask it for an object that cannot open.
    writer.levels_left = 0;
    let stop = parser
        .deserialize_map(writer)
        .expect_err("no level is left");
    let length = match (stop.code(), stop.position()) {
        (None | Some(ExpectedOpeningBrace), Some(position)) => offset_of(position, text),
        (Some(EofParsingObject), _) => text.len(),
        _ => return Err(stop),
    };

    // JSON5 drops the backslash of an escape that it does not know, as in "C:\data".
    let mut rest = &text[..length];
    while let Some((before, after)) = rest.split_once('\\') {
        let Some(next) = after.strip_prefix(|c: char| "\"'\\/bfnrtuvx0\n".contains(c)) else {
            let position = Position::from_offset(length - rest.len() + before.len(), text);
            return Err(json5::Error::custom_at(
                position,
                "a backslash must be doubled",
            ));
        };
        rest = next;
    }
    Ok(length)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn paddock_json5_read(
    text: Text,
    options: Json5Options,
    length: &mut usize,
) -> Outcome {
    attempt(|| {
        // SAFETY: the caller promises UTF-8. To check the rest of a file at each row is quadratic.
        let text = unsafe { str::from_utf8_unchecked(text.to_bytes()) };
        let mut writer = Writer {
            json: Vec::with_capacity(256),
            levels_left: options.max_depth,
            nan_is_null: options.nan_is_null,
        };
        *length = write_first(text, &mut writer).map_err(|error| {
            let message = error.to_string();
            let (line, reason) = match (error.position(), message.rsplit_once(" at line ")) {
                (Some(at), Some(("invalid escape sequence", _))) => (
                    at.line,
                    "an escape is invalid, such as half of an emoji (\\ud83d); mend or remove it",
                ),
                (Some(at), Some((reason, _))) if !reason.starts_with("EOF") => (at.line, reason),
                _ => (
                    text.matches('\n').count(),
                    "the text ends; is it cut short?",
                ),
            };
            format!(
                "parse error at line {}: {reason}",
                options.first_line + line
            )
        })?;
        Ok(writer.json)
    })
}
