#include "model/weights/safetensors_writer.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <functional>

#include "base/json/json.h"
#include "base/rounding.h"

namespace paddock::weights {

uint64_t SafetensorsWriter::Entry::bytes() const {
  return std::ranges::fold_left(shape, uint64_t{value_bytes}, std::multiplies());
}

SafetensorsWriter::SafetensorsWriter(const Path& path, std::vector<Entry> entries)
    : file_(path, File::Mode::Replace) {
  // The format allows no gaps, so this order is what aligns every tensor.
  std::ranges::stable_sort(entries, std::greater(), &Entry::value_bytes);
  Json header = {{"__metadata__", {{"format", "pt"}}}};
  uint64_t end = 0;
  for (const Entry& entry : entries) {
    offsets_[entry.name] = end;
    header[entry.name] = {{"dtype", entry.dtype},
                          {"shape", entry.shape},
                          {"data_offsets", {end, end + entry.bytes()}}};
    end += entry.bytes();
  }
  std::string text = dump_json(header);
  text.resize(round_up(text.size(), sizeof(uint64_t)), ' ');
  const uint64_t length = text.size();
  file_.append(std::as_bytes(std::span(&length, 1)));
  file_.append(text);
  data_start_ = sizeof length + length;
  file_.resize(data_start_ + end);
}

void SafetensorsWriter::write(const std::string& name, uint64_t offset,
                              std::span<const std::byte> bytes) {
  file_.write_at(data_start_ + offsets_.at(name) + offset, bytes);
}

}  // namespace paddock::weights
