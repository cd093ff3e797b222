#include "server/lifecycle/gc.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/format_version.h"
#include "base/log.h"
#include "base/strings.h"
#include "server/lifecycle/drafts.h"
#include "server/store/models/holdings.h"
#include "server/store/models/submissions.h"
#include "storage/artifacts/shared_tokenizers.h"
#include "storage/artifacts/source_copies.h"
#include "storage/hub/model_source.h"
#include "storage/hub/own_weights.h"

namespace paddock::lifecycle {
namespace {

constexpr size_t kShortHash = 12;
constexpr std::chrono::days kMaxUpload{1};

void add(GcReport& report, Garbage garbage) {
  if (!report.is_dry_run) {
    log::info("removed the {} {} ({}): {}", garbage.kind, garbage.name, format_bytes(garbage.bytes),
              garbage.reason);
  }
  report.removed.push_back(std::move(garbage));
}

uint64_t bytes_in(const Path& folder) {
  uint64_t bytes = 0;
  std::error_code gone;
  std::filesystem::recursive_directory_iterator entry(folder, gone);
  for (; !gone && entry != std::default_sentinel; entry.increment(gone)) {
    const uint64_t size = entry->is_regular_file(gone) ? entry->file_size(gone) : 0;
    if (!gone) bytes += size;
  }
  return bytes;
}

// The transaction keeps a submission from claiming the item between the check and the removal.
bool remove_unless(store::Database& database, const std::function<bool(store::Sql&)>& is_needed,
                   bool is_dry_run, const std::function<void()>& remove) {
  if (is_needed(database)) return false;
  if (is_dry_run) return true;
  bool is_removed = false;
  database.transact([&](store::Sql& sql) {
    is_removed = !is_needed(sql);
    if (is_removed) remove();
  });
  return is_removed;
}

void collect_artifacts(const Collector& from, GcReport& report) {
  for (const artifacts::StoredArtifact& stored : from.artifacts.list()) {
    const auto is_held = [&](store::Sql& sql) { return store::is_held(sql, stored.key); };
    if (is_held(from.database)) continue;
    std::optional<artifacts::Manifest> manifest;
    try {
      manifest = from.artifacts.find(stored.key);
    } catch (const NewerFormat& error) {
      log::warning("gc leaves an artifact alone: {}", error.what());
      continue;
    }
    if (!remove_unless(from.database, is_held, report.is_dry_run,
                       [&] { from.artifacts.remove(stored.key); })) {
      continue;
    }
    const std::string what =
        manifest ? fmt::format("{} in {}", manifest->recipe.source.repo, manifest->recipe.profile)
                 : "an incomplete artifact";
    add(report, {"artifact", stored.key, stored.bytes, "no submission holds " + what});
  }
}

// A job may be copying a base model that no record names yet.
bool needs_source(store::Sql& sql, std::string_view commit) {
  return std::ranges::any_of(store::list_submissions(sql), [&](const submission::Record& record) {
    if (record.status == submission::Status::TornDown) return false;
    const auto& manifest = record.outcome.manifest;
    if (!manifest && record.status == submission::Status::Pending) return true;
    if (manifest && manifest->recipe.tokenizer &&
        artifacts::tokenizer_copy_name(manifest->recipe.tokenizer->revision) == commit) {
      return true;
    }
    return record.outcome.model.revision == commit ||
           (manifest && manifest->recipe.base && manifest->recipe.base->revision == commit);
  });
}

void collect_source_copies(const Collector& from, GcReport& report) {
  for (const auto& [commit, bytes] : artifacts::list_source_copies(from.files)) {
    // Anything but a copy, or a file on its way into one, is the user's own.
    if (!hub::is_commit(commit) && !commit.starts_with(".arriving-")) continue;
    if (remove_unless(
            from.database, [&](store::Sql& sql) { return needs_source(sql, commit); },
            report.is_dry_run, [&] { artifacts::remove_source_copy(from.files, commit); })) {
      add(report, {"source_copy", commit, bytes, "every submission of this commit is torn down"});
    }
  }
}

// A job may have shared one that its record does not name yet.
bool needs_tokenizer(store::Sql& sql, std::string_view name) {
  return std::ranges::any_of(store::list_submissions(sql), [&](const submission::Record& record) {
    if (record.status == submission::Status::TornDown) return false;
    if (record.status == submission::Status::Pending && record.spec.endpoint.tokenizer) return true;
    return record.outcome.endpoint_tokenizer == name;
  });
}

void collect_tokenizers(const Collector& from, GcReport& report) {
  for (const auto& [name, bytes] : artifacts::list_shared_tokenizers(from.files)) {
    if (remove_unless(
            from.database, [&](store::Sql& sql) { return needs_tokenizer(sql, name); },
            report.is_dry_run, [&] { from.files.remove(name); })) {
      add(report,
          {"tokenizer", Path(name).filename(), bytes, "every endpoint that used it is torn down"});
    }
  }
}

void collect_uploads(const Collector& from, GcReport& report) {
  for (const auto& [id, bytes] : from.uploads.remove_expired(report.is_dry_run)) {
    add(report, {"upload", id, bytes, "it is over a day old and no submission holds it"});
  }
}

void collect_drafts(const Collector& from, GcReport& report) {
  for (const Path& folder : abandoned_drafts(from.database, from.work_folder)) {
    const uint64_t bytes = bytes_in(folder);
    if (report.is_dry_run || remove_drafts(folder)) {
      add(report, {"draft", folder.filename().string(), bytes, "its job is over"});
    }
  }
}

void collect_source_weights(const Collector& from, GcReport& report) {
  const std::vector<hub::OwnWeights> downloads = hub::list_own_weights(from.hub_cache);
  for (const hub::OwnWeights& weights : downloads) report.source_bytes += weights.bytes;
  for (const hub::OwnWeights& weights : downloads) {
    if (report.source_bytes <= from.source_budget) return;
    const bool goes = report.is_dry_run ? !hub::is_in_use(from.hub_cache, weights)
                                        : hub::remove_own_weights(from.hub_cache, weights);
    if (!goes) continue;
    add(report,
        {"source_weights", fmt::format("{} {}", weights.repo, weights.hash.substr(0, kShortHash)),
         weights.bytes,
         fmt::format("least recently used of {} downloaded, with a source_budget of {}",
                     format_bytes(report.source_bytes), format_bytes(from.source_budget))});
    report.source_bytes -= weights.bytes;
  }
}

}  // namespace

GcReport Collector::sweep(bool is_dry_run) const {
  GcReport report{.is_dry_run = is_dry_run, .source_budget = source_budget};
  collect_drafts(*this, report);
  collect_source_weights(*this, report);
  collect_uploads(*this, report);
  return report;
}

GcReport Collector::collect(bool is_dry_run) const {
  GcReport report = sweep(is_dry_run);
  collect_artifacts(*this, report);
  collect_source_copies(*this, report);
  collect_tokenizers(*this, report);
  if (!is_dry_run) artifacts.remove_leftovers(system_clock().now() - kMaxUpload);
  return report;
}

Json to_json(const GcReport& report) {
  Json removed = Json::array();
  uint64_t bytes = 0;
  for (const Garbage& garbage : report.removed) {
    removed.push_back({{"kind", garbage.kind},
                       {"name", garbage.name},
                       {"bytes", garbage.bytes},
                       {"reason", garbage.reason}});
    bytes += garbage.bytes;
  }
  return {{"dry_run", report.is_dry_run},
          {"removed", removed},
          {"bytes", bytes},
          {"source_bytes", report.source_bytes},
          {"source_budget", report.source_budget}};
}

}  // namespace paddock::lifecycle
