#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "domain/submission/flagged_reply.h"
#include "server/store/database.h"

// The replies behind each submission's latest family-friendly score.
namespace paddock::store {

// Call in the transaction that saves the score.
void replace_flagged(Sql& sql, std::string_view submission_id,
                     std::span<const submission::FlaggedReply> replies);

// Those that the judge was surest of come first.
std::vector<submission::FlaggedReply> list_flagged(Sql& sql, std::string_view submission_id,
                                                   int64_t offset, int64_t limit);

}  // namespace paddock::store
