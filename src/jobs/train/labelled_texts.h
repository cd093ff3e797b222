#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/os/files.h"
#include "jobs/train/split.h"

namespace paddock::train {

struct LabelledText {
  std::string text;
  bool is_unsafe = false;
  Origin origin;

  bool operator==(const LabelledText&) const = default;
};

struct LabelledFile {
  std::string name;
  std::vector<LabelledText> rows;
};

TableColumn text_column();
TableColumn label_column();

// 1 or 0, true or false, unsafe or safe, and the like. Throws Invalid, with the line, for any
// other.
bool read_label(const TableRow& row, size_t column);

// A table with `text` and `unsafe`. Both throw Invalid for a file without rows, and never quote a
// text.
LabelledFile read_labelled_texts(const Path& path);

// A table with a conversation in `turns` or `messages`, or one turn in `text`. Each turn is a row.
LabelledFile read_harmless_chat(const Path& path);

}  // namespace paddock::train
