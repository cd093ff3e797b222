use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};

use crate::{Outcome, Text, attempt};

#[unsafe(no_mangle)]
extern "C" fn paddock_guess_encoding(bytes: Text) -> Outcome {
    attempt(|| {
        let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
        detector.feed(bytes.to_bytes(), false);
        // A Western domain is how to say that Windows-1252 is expected. Without one, a short text
        // with a few accents is often taken for another Latin code page.
        let encoding = detector.guess(Some(b"fr"), Utf8Detection::Deny);
        Ok(encoding.name().into())
    })
}
