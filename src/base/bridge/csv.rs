use std::ffi::c_void;

use csv_core::{ReadFieldResult, Reader, ReaderBuilder};

use crate::Text;

#[repr(C)]
struct CsvRecord {
    line: u64,
    bytes: *const u8,
    ends: *const usize,
    cells: usize,
    quotes_in_bad_cell: usize,
}

type OnRecord = extern "C-unwind" fn(*mut c_void, &CsvRecord) -> bool;

fn count(bytes: &[u8], wanted: u8) -> usize {
    bytes.iter().filter(|&&byte| byte == wanted).count()
}

/// Unquotes the first cell of `text` into `buffer` at `end`, which it moves. Returns the cell as it
/// is written, the rest of the text, and whether the record ends.
fn read_cell<'a>(
    reader: &mut Reader,
    text: &'a [u8],
    buffer: &mut Vec<u8>,
    end: &mut usize,
) -> (&'a [u8], &'a [u8], bool) {
    let mut at = 0;
    loop {
        let (result, read, written) = reader.read_field(&text[at..], &mut buffer[*end..]);
        at += read;
        *end += written;
        match result {
            ReadFieldResult::InputEmpty => {}
            ReadFieldResult::OutputFull => buffer.resize(2 * buffer.len(), 0),
            // The last byte read is the separator, except at the end of the text.
            ReadFieldResult::Field { record_end } => {
                return (&text[..at - read.min(1)], &text[at..], record_end);
            }
            ReadFieldResult::End => return (text, &[], true),
        }
    }
}

#[unsafe(no_mangle)]
extern "C-unwind" fn paddock_csv_read(
    text: Text,
    separator: u8,
    on_record: OnRecord,
    context: *mut c_void,
) {
    let mut reader = ReaderBuilder::new().delimiter(separator).build();
    let (mut rest, mut buffer, mut ends) = (text.to_bytes(), vec![0; 4096], Vec::new());
    loop {
        while let [blank @ (b' ' | b'\n'), after @ ..] = rest {
            reader.set_line(reader.line() + u64::from(*blank == b'\n'));
            rest = after;
        }
        if rest.is_empty() {
            return;
        }
        let (line, mut end, mut is_last, mut quotes_in_bad_cell) = (reader.line(), 0, false, 0);
        ends.clear();
        while !is_last {
            while let [b' ', after @ ..] = rest {
                rest = after;
            }
            let start = end;
            let mut written;
            (written, rest, is_last) = read_cell(&mut reader, rest, &mut buffer, &mut end);
            while let [before @ .., b' '] = written {
                (written, end) = (before, end - 1);
            }
            // The crate reads any quoting, so an unclosed quote would swallow the rows below it.
            if written.starts_with(b"\"") {
                let quoted_length = end - start + count(&buffer[start..end], b'"') + 2;
                if written.len() != quoted_length || !written.ends_with(b"\"") {
                    quotes_in_bad_cell = count(written, b'"');
                }
            }
            ends.push(end);
        }
        let record = CsvRecord {
            line,
            bytes: buffer.as_ptr(),
            ends: ends.as_ptr(),
            cells: ends.len(),
            quotes_in_bad_cell,
        };
        if !on_record(context, &record) {
            return;
        }
    }
}
