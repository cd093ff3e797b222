#include "server/arena/ratings/leaderboard.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "base/strings.h"
#include "server/arena/ratings/card_fields.h"
#include "server/arena/ratings/variants.h"

namespace paddock::arena {
namespace {

using submission::Status;

// A blend has no repo, and stands alone.
const std::string& repo_of(const RosterEntry& entry) {
  return entry.record->spec.repo().empty() ? entry.id() : entry.record->spec.repo();
}

// How each row stands among those of its repo.
void add_version_fields(std::vector<BoardRow>& rows) {
  std::map<std::string_view, std::vector<BoardRow*>> by_repo;
  for (BoardRow& row : rows) by_repo[repo_of(*row.entry)].push_back(&row);
  for (const auto& [repo, versions] : by_repo) {
    std::vector<const submission::Spec*> specs;
    for (const BoardRow* row : versions) specs.push_back(&row->entry->record->spec);
    const std::vector<std::string> variants = describe_variants(specs);
    for (size_t i = 0; i < versions.size(); ++i) {
      versions[i]->fields["versions"] = versions.size();
      versions[i]->fields["variant"] = variants[i];
    }
  }
}

bool mentions(const BoardRow& row, std::initializer_list<const char*> fields,
              const std::string& words) {
  return words.empty() || std::ranges::any_of(fields, [&](const char* field) {
           const Json& value = row.fields.at(field);
           return value.is_string() && to_lower(value.get<std::string>()).contains(to_lower(words));
         });
}

bool passes(const BoardRow& row, const RowFilter& filter) {
  const submission::Record& record = *row.entry->record;
  if (!filter.statuses.empty() && !std::ranges::contains(filter.statuses, record.status)) {
    return false;
  }
  if (!filter.developer.empty() && row.fields.at("developer_uid") != filter.developer) return false;
  if (!filter.type.empty() && filter.type != to_string(record.spec.kind)) return false;
  if (filter.is_eligible && filter.is_eligible != row.fields.at("ineligible_reason").is_null()) {
    return false;
  }
  if (filter.min_battles > 0 && row.fields.at("num_battles") < filter.min_battles) return false;
  return mentions(row, {"hardware_name"}, filter.hardware) &&
         mentions(row, {"submission_id", "display_name", "language_model"}, filter.search);
}

}  // namespace

Leaderboard::Leaderboard(std::shared_ptr<const Roster> roster,
                         std::shared_ptr<const Snapshot> snapshot, const EligibilityRules& rules)
    : roster_(std::move(roster)), snapshot_(std::move(snapshot)) {
  for (const RosterEntry& entry : roster_->entries) {
    const std::optional<int> model = snapshot_->number_of(entry.id());
    const Status status = entry.record->status;
    if (!model && (status == Status::Pending || status == Status::Failed)) continue;
    rows_.push_back({&entry, model});
  }
  std::ranges::stable_sort(rows_, {}, [&](const BoardRow& row) {
    const stats::Rating rating = row.model ? snapshot_->ratings[*row.model] : stats::Rating();
    return std::tuple(!row.model, row.model && snapshot_->has_stand_ins(*row.model), rating.group,
                      -rating.points.value, -row.entry->record->created.time_since_epoch());
  });
  for (BoardRow& row : rows_) {
    row.fields = *row.entry->public_fields;
    add_rating_fields(row.fields, *row.entry->record, *snapshot_, row.entry->broken_rule, rules);
  }
  add_version_fields(rows_);
  for (BoardRow& row : rows_) row.text = dump_json(row.fields);
}

std::vector<const BoardRow*> Leaderboard::select(const RowFilter& filter) const {
  std::vector<const BoardRow*> chosen;
  std::set<std::string_view> repos;
  for (const BoardRow& row : rows_) {
    if (!passes(row, filter)) continue;
    if (!filter.is_best_of_repo || repos.insert(repo_of(*row.entry)).second) chosen.push_back(&row);
  }
  return chosen;
}

const BoardRow& Leaderboard::row_of(const submission::Record& record) const {
  const auto found = std::ranges::find(rows_, roster_->find(record.id), &BoardRow::entry);
  if (found != rows_.end()) return *found;
  fail(ErrorKind::Invalid, "{} is {}, and so not on the leaderboard; see `paddock logs {}`",
       record.id, to_string(record.status), record.id);
}

}  // namespace paddock::arena
