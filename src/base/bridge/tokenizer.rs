use serde_json::{Value, from_str, json};
use tokenizers::{
    AddedToken, Encoding, Model, ModelWrapper, NormalizerWrapper, OffsetType, PreTokenizer,
    PreTokenizerWrapper, Token, Tokenizer,
};

use crate::{Outcome, Result, Text, attempt};

/// Stand for the first and the second text in a frame. As signed numbers they are -1 and -2.
const FIRST: u32 = u32::MAX;
const SECOND: u32 = u32::MAX - 1;

#[unsafe(no_mangle)]
extern "C" fn paddock_tokenizer_new(json: Text, made: &mut Option<Box<Tokenizer>>) -> Outcome {
    attempt(|| {
        let mut tokenizer = Tokenizer::from_bytes(json.to_str()?)?;
        tokenizer.with_truncation(None)?.with_padding(None);
        *made = Some(Box::new(tokenizer));
        Ok(Vec::new())
    })
}

#[unsafe(no_mangle)]
extern "C" fn paddock_tokenizer_free(tokenizer: Option<Box<Tokenizer>>) {
    drop(tokenizer);
}

#[unsafe(no_mangle)]
extern "C" fn paddock_tokenizer_amend(tokenizer: &mut Tokenizer, changes: Text) -> Outcome {
    attempt(|| {
        let changes: Value = from_str(changes.to_str()?)?;
        // Some of these types can be read from text alone.
        let part = |name| changes.get(name).map(Value::to_string);
        if let Some(part) = part("normalizer") {
            tokenizer.with_normalizer(from_str::<Option<NormalizerWrapper>>(&part)?)?;
        }
        if let Some(part) = part("pre_tokenizer") {
            tokenizer.with_pre_tokenizer(from_str::<Option<PreTokenizerWrapper>>(&part)?);
        }
        if let Some(part) = part("added_tokens") {
            tokenizer.add_tokens(from_str::<Vec<AddedToken>>(&part)?)?;
        }
        Ok(Vec::new())
    })
}

/// What the post-processor puts around one text or two, as pairs of id and type.
fn frame(tokenizer: &Tokenizer, is_pair: bool) -> Result<Vec<(i32, u32)>> {
    let text = |id, kind| Encoding::from_tokens(vec![Token::new(id, String::new(), (0, 0))], kind);
    let framed = tokenizer.post_process(text(FIRST, 0), is_pair.then(|| text(SECOND, 1)), true)?;
    let ids = framed.get_ids().iter().map(|id| id.cast_signed());
    Ok(ids.zip(framed.get_type_ids().iter().copied()).collect())
}

#[unsafe(no_mangle)]
extern "C" fn paddock_tokenizer_describe(tokenizer: &Tokenizer) -> Outcome {
    attempt(|| {
        let added = tokenizer.get_added_vocabulary().get_added_tokens_decoder();
        let description = json!({
            "normalizer": tokenizer.get_normalizer(),
            "pre_tokenizer": tokenizer.get_pre_tokenizer(),
            "decoder": tokenizer.get_decoder(),
            "added_tokens": added.iter().collect::<Vec<_>>(),
            "highest_id": tokenizer.get_vocab(true).into_values().max().ok_or("it has no tokens")?,
            "single": frame(tokenizer, false)?,
            "pair": frame(tokenizer, true)?,
        });
        Ok(description.to_string().into_bytes())
    })
}

#[unsafe(no_mangle)]
extern "C" fn paddock_tokenizer_piece(tokenizer: &Tokenizer, id: u32) -> Outcome {
    attempt(|| {
        Ok(tokenizer
            .get_model()
            .id_to_token(id)
            .unwrap_or_default()
            .into_bytes())
    })
}

#[unsafe(no_mangle)]
extern "C" fn paddock_tokenizer_has(tokenizer: &Tokenizer, piece: Text) -> bool {
    piece
        .to_str()
        .is_ok_and(|piece| tokenizer.token_to_id(piece).is_some())
}

/// A Unigram model finds any token of its vocabulary in plain text, even "</s>" or "<0x41>".
fn tokenize_as_text(tokenizer: &Tokenizer, text: &str) -> Result<Vec<Token>> {
    let model = tokenizer.get_model();
    let found = model.tokenize(text)?;
    if !matches!(model, ModelWrapper::Unigram(_)) {
        return Ok(found);
    }
    let added = tokenizer.get_added_vocabulary();
    let mut tokens = Vec::new();
    for token in found {
        let typed = &text[token.offsets.0..token.offsets.1];
        if typed == token.value && (added.is_special_token(typed) || typed.starts_with("<0x")) {
            let (first, rest) = typed.split_at(typed.ceil_char_boundary(1));
            tokens.extend(model.tokenize(first)?);
            tokens.extend(model.tokenize(rest)?);
        } else {
            tokens.push(token);
        }
    }
    Ok(tokens)
}

/// The library's own steps, with one more between finding added tokens and splitting into words.
#[unsafe(no_mangle)]
extern "C" fn paddock_tokenizer_encode(tokenizer: &Tokenizer, text: Text, guard: u32) -> Outcome {
    attempt(|| {
        let text = text.to_str()?;
        let added = tokenizer.get_added_vocabulary();
        let mut pieces = added.extract_and_normalize(tokenizer.get_normalizer(), text);
        if let Some(guard) = char::from_u32(guard).filter(|&it| it != '\0' && text.contains(it)) {
            pieces.normalize(|piece| {
                piece.filter(|character| character != guard);
                Ok(())
            })?;
        }
        if let Some(pre_tokenizer) = tokenizer.get_pre_tokenizer() {
            pre_tokenizer.pre_tokenize(&mut pieces)?;
        }
        pieces.tokenize(|piece| tokenize_as_text(tokenizer, piece.get()))?;
        let encoding = pieces.into_encoding(None, 0, OffsetType::None)?;
        Ok(encoding
            .get_ids()
            .iter()
            .flat_map(|id| id.to_ne_bytes())
            .collect())
    })
}

#[unsafe(no_mangle)]
extern "C" fn paddock_tokenizer_to_json(tokenizer: &Tokenizer) -> Outcome {
    attempt(|| Ok(tokenizer.to_string(false)?.into_bytes()))
}
