//! The fields of SentencePiece's `ModelProto` that decide how a text is split.

use prost::Message;
use serde_json::json;

use crate::{Outcome, Text, attempt};

#[derive(Message)]
struct Piece {
    #[prost(string, optional, tag = "1")]
    text: Option<String>,
    #[prost(float, optional, tag = "2")]
    score: Option<f32>,
    #[prost(int32, optional, tag = "3", default = "1")]
    kind: Option<i32>,
}

#[derive(Message)]
struct Trainer {
    #[prost(int32, optional, tag = "3", default = "1")]
    model_type: Option<i32>,
    #[prost(bool, optional, tag = "24")]
    treat_whitespace_as_suffix: Option<bool>,
    #[prost(bool, optional, tag = "35")]
    byte_fallback: Option<bool>,
    #[prost(string, optional, tag = "46", default = "<s>")]
    bos_piece: Option<String>,
    #[prost(string, optional, tag = "47", default = "</s>")]
    eos_piece: Option<String>,
    #[prost(string, optional, tag = "48", default = "<pad>")]
    pad_piece: Option<String>,
}

#[derive(Message)]
struct Normalizer {
    #[prost(bytes, optional, tag = "2")]
    precompiled_charsmap: Option<Vec<u8>>,
    #[prost(bool, optional, tag = "3", default = "true")]
    add_dummy_prefix: Option<bool>,
    #[prost(bool, optional, tag = "4", default = "true")]
    remove_extra_whitespaces: Option<bool>,
}

#[derive(Message)]
struct Model {
    #[prost(message, repeated, tag = "1")]
    pieces: Vec<Piece>,
    #[prost(message, optional, tag = "2")]
    trainer: Option<Trainer>,
    #[prost(message, optional, tag = "3")]
    normalizer: Option<Normalizer>,
}

#[unsafe(no_mangle)]
extern "C" fn paddock_sentencepiece_read(file: Text, max_pieces: usize) -> Outcome {
    attempt(|| {
        let model = Model::decode(file.to_bytes())?;
        if model.pieces.is_empty() || model.pieces.len() > max_pieces {
            return Err(format!("it has {} pieces", model.pieces.len()).into());
        }
        let pieces = model.pieces.iter();
        let trainer = model.trainer.unwrap_or_default();
        let normalizer = model.normalizer.unwrap_or_default();
        let fields = json!({
            "pieces": pieces.map(|it| (it.text(), it.score(), it.kind())).collect::<Vec<_>>(),
            "model_type": trainer.model_type(),
            "treat_whitespace_as_suffix": trainer.treat_whitespace_as_suffix(),
            "byte_fallback": trainer.byte_fallback(),
            "bos_piece": trainer.bos_piece(),
            "eos_piece": trainer.eos_piece(),
            "pad_piece": trainer.pad_piece(),
            "precompiled_charsmap": normalizer.precompiled_charsmap(),
            "add_dummy_prefix": normalizer.add_dummy_prefix(),
            "remove_extra_whitespaces": normalizer.remove_extra_whitespaces(),
        });
        Ok(fields.to_string().into_bytes())
    })
}
