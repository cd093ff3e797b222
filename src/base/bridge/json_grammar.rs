use std::slice;
use std::sync::Arc;

use llguidance::api::TopLevelGrammar;
use llguidance::toktrie::{ApproximateTokEnv, TokEnv, TokRxInfo, TokTrie};
use llguidance::{Matcher, ParserFactory};
use serde_json::{Value, json};

use crate::{Outcome, Text, attempt, on_large_stack};

/// A state takes up to 2 kB.
const MAX_LEXER_STATES: usize = 50_000;

#[unsafe(no_mangle)]
unsafe extern "C" fn paddock_grammars_new(
    tokens: *const Text,
    count: usize,
    made: &mut Option<Box<ParserFactory>>,
) -> Outcome {
    attempt(|| {
        // SAFETY: the caller promises `count` texts at `tokens`.
        let tokens = unsafe { slice::from_raw_parts(tokens, count) };
        let mut words: Vec<_> = tokens.iter().map(|text| text.to_bytes().to_vec()).collect();
        // The library reads this byte as the mark of a special token, and no JSON holds it.
        words
            .iter_mut()
            .filter(|word| word.contains(&TokTrie::SPECIAL_TOKEN_MARKER))
            .for_each(Vec::clear);
        words.push(b"\xFF<end>".to_vec());
        let end = u32::try_from(count)?;
        let trie = TokTrie::from(&TokRxInfo::new(end + 1, end), &words);
        let vocabulary: TokEnv = Arc::new(ApproximateTokEnv::new(trie));
        let mut factory = ParserFactory::new_simple(&vocabulary)?;
        let limits = factory.quiet().limits_mut();
        limits.max_lexer_states = MAX_LEXER_STATES;
        limits.verbose_errors = false;
        *made = Some(Box::new(factory));
        Ok(Vec::new())
    })
}

#[unsafe(no_mangle)]
extern "C" fn paddock_grammars_free(factory: Option<Box<ParserFactory>>) {
    drop(factory);
}

#[unsafe(no_mangle)]
extern "C" fn paddock_matcher_new(
    factory: &ParserFactory,
    schema: Text,
    made: &mut Option<Box<Matcher>>,
) -> Outcome {
    attempt(|| {
        let mut schema: Value = serde_json::from_str(schema.to_str()?)?;
        // With free whitespace, a weak model writes nothing else until its limit.
        schema["x-guidance"] =
            json!({"whitespace_flexible": false, "item_separator": ", ?", "key_separator": ": ?"});
        let grammar = TopLevelGrammar::from_json_schema(schema);
        let parser = on_large_stack(|| factory.create_parser(grammar))??;
        *made = Some(Box::new(Matcher::new(Ok(parser))));
        Ok(Vec::new())
    })
}

#[unsafe(no_mangle)]
extern "C" fn paddock_matcher_copy(matcher: &Matcher) -> Box<Matcher> {
    Box::new(matcher.clone())
}

#[unsafe(no_mangle)]
extern "C" fn paddock_matcher_free(matcher: Option<Box<Matcher>>) {
    drop(matcher);
}

#[unsafe(no_mangle)]
extern "C" fn paddock_matcher_mask(matcher: &mut Matcher) -> Outcome {
    attempt(|| {
        let mask = matcher.compute_mask_or_eos()?;
        let words = mask.as_slice().iter();
        Ok(words.flat_map(|word| word.to_ne_bytes()).collect())
    })
}

#[unsafe(no_mangle)]
extern "C" fn paddock_matcher_add(matcher: &mut Matcher, token: u32) -> Outcome {
    attempt(|| {
        matcher.consume_token(token)?;
        Ok(Vec::new())
    })
}

#[unsafe(no_mangle)]
extern "C" fn paddock_matcher_is_done(matcher: &Matcher) -> bool {
    matcher.is_stopped()
}
