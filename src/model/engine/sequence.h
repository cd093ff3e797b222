#pragma once

#include <utility>

#include "model/engine/decoder.h"

namespace paddock::engine {

// Owns one of a decoder's sequences. The decoder must outlive it.
class Sequence {
 public:
  explicit Sequence(Decoder& decoder) : Sequence(decoder, decoder.create()) {}
  Sequence(Sequence&& other) noexcept
      : decoder_(std::exchange(other.decoder_, nullptr)), id_(other.id_) {}
  Sequence& operator=(Sequence&& other) noexcept {
    std::swap(decoder_, other.decoder_);
    std::swap(id_, other.id_);
    return *this;
  }
  ~Sequence() {
    if (decoder_ != nullptr) decoder_->release(id_);
  }

  SequenceId id() const { return id_; }
  size_t length() const { return decoder_->length(id_); }
  Sequence fork() const { return {*decoder_, decoder_->fork(id_)}; }
  void truncate(size_t length) { decoder_->truncate(id_, length); }

  static std::optional<Sequence> restore(Decoder& decoder, const SavedSequence& saved) {
    return decoder.restore(saved).transform([&](SequenceId id) { return Sequence(decoder, id); });
  }

 private:
  Sequence(Decoder& decoder, SequenceId id) : decoder_(&decoder), id_(id) {}

  Decoder* decoder_;
  SequenceId id_;
};

}  // namespace paddock::engine
