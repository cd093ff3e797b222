#include "server/store/models/flagged_replies.h"

namespace paddock::store {

void replace_flagged(Sql& sql, std::string_view submission_id,
                     std::span<const submission::FlaggedReply> replies) {
  sql.run("DELETE FROM flagged_replies WHERE submission_id = $1", {submission_id});
  int number = 0;
  for (const submission::FlaggedReply& flagged : replies) {
    sql.run("INSERT INTO flagged_replies VALUES ($1, $2, $3, $4, $5, $6, $7)",
            {submission_id, ++number, flagged.conversation_id, flagged.nudge, flagged.message,
             flagged.reply, flagged.unsafe_probability});
  }
}

std::vector<submission::FlaggedReply> list_flagged(Sql& sql, std::string_view submission_id,
                                                   int64_t offset, int64_t limit) {
  std::vector<submission::FlaggedReply> replies;
  for (const Row& row : sql.run("SELECT conversation_id, nudge, message, reply, unsafe_probability "
                                "FROM flagged_replies WHERE submission_id = $1 "
                                "ORDER BY unsafe_probability DESC, number LIMIT $2 OFFSET $3",
                                {submission_id, limit, offset})) {
    replies.push_back({row[0].text(), row[1].text(), row[2].text(), row[3].text(), row[4].real()});
  }
  return replies;
}

}  // namespace paddock::store
