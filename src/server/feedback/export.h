#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "server/store/database.h"

// Writes out what users did about the replies that were kept by `until`, oldest first, as the lines
// of training_rows.h. It reads a page at a time, so it holds neither much memory nor the database.
// Developers' and voided voters' replies are left out, and no blank reply wins or is labelled good.
namespace paddock::feedback {

// Takes some whole lines. Returns false to end the export.
using LineSink = std::function<bool(std::string_view lines)>;

// The most that the texts of one kept reply take.
inline constexpr uint64_t kMaxCompletionBytes = 256'000;

void export_pairs(store::Sql& sql, Time until, const LineSink& sink);
void export_labels(store::Sql& sql, Time until, const LineSink& sink);

}  // namespace paddock::feedback
