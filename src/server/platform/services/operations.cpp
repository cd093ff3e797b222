#include <nlohmann/json.hpp>

#include "base/os/disk.h"
#include "server/access/keys.h"
#include "server/access/owner_names.h"
#include "server/gateway/reply_metrics.h"
#include "server/platform/platform.h"
#include "server/platform/services/services.h"
#include "server/store/models/submissions.h"
#include "server/store/operations/instances.h"
#include "server/store/operations/jobs.h"

namespace paddock::platform {
namespace {

using submission::Record;

constexpr Metrics::Name kSubmissions{"paddock_submissions", "Submissions in each status"};
constexpr uint64_t kMinFreeBytes = 1'000'000;

std::optional<Record> find_readable(Platform& platform, const Caller& caller, std::string_view id) {
  std::optional<Record> record = store::find_submission(*platform.database, id);
  if (record && !platform.guard.allows(caller, Action::Read, *record)) record.reset();
  return record;
}

Json describe(const store::QueuedJob& job, const Record& record, Time now) {
  const Json outcome = to_json(record.outcome);
  const Json& stages = outcome.at("stages");
  const auto running = std::ranges::find_if(
      stages, [](const Json& stage) { return stage.at("status") == "running"; });
  // A job that is not free is held by a server, or else is backing off.
  const bool is_free = job.free_at <= now;
  const bool runs = !is_free && running != stages.end();
  const char* idle_state = is_free ? "queued" : "waiting";
  return {{"submission_id", record.id},
          {"display_name", record.display_name()},
          {"state", runs ? "running" : idle_state},
          {"stage", runs ? running->at("name") : Json()},
          {"progress", runs ? running->at("progress") : Json()},
          {"attempts", job.attempts},
          {"queued_at", format_timestamp(job.queued)}};
}

std::string visible_metrics(Platform& platform, const Caller& caller) {
  if (access::has_role_for(caller, Action::Administer)) return platform.metrics.render();
  std::map<std::string, bool> may_use;
  return platform.metrics.render([&](const Metrics::Labels& labels) {
    if (labels.contains("tenant") && labels.at("tenant") != caller.tenant()) return false;
    if (!labels.contains("model")) return true;
    const auto [known, is_new] = may_use.try_emplace(labels.at("model"));
    if (is_new) {
      const auto record = store::find_submission(*platform.database, known->first);
      known->second = record && access::may_act_on(caller, Action::Chat, record->owner.name);
    }
    return known->second;
  });
}

}  // namespace

Json list_workers(Platform& platform, const Caller& caller) {
  require_role(caller, Action::Read);
  Json workers = Json::array();
  for (const auto& instance : store::list_all_instances(*platform.database, platform.clock.now())) {
    const std::optional<Record> record = find_readable(platform, caller, instance.submission_id);
    if (!record) continue;
    workers.push_back({{"submission_id", record->id},
                       {"display_name", record->display_name()},
                       {"url", instance.url},
                       {"started", format_timestamp(instance.started)}});
  }
  return {{"workers", workers}};
}

Json list_jobs(Platform& platform, const Caller& caller) {
  require_role(caller, Action::Read);
  Json jobs = Json::array();
  int position = 0;
  for (const store::QueuedJob& job : store::list_jobs(*platform.database)) {
    ++position;
    const std::optional<Record> record = find_readable(platform, caller, job.submission_id);
    if (!record) continue;
    jobs.push_back(describe(job, *record, platform.clock.now()));
    jobs.back()["position"] = position;
  }
  return {{"jobs", jobs}};
}

Json list_aliases(Platform& platform, const Caller& caller) {
  require_role(caller, Action::Read);
  Json aliases = Json::object();
  for (const auto& alias : lifecycle::list_aliases(*platform.database)) {
    aliases[alias.name] = describe_alias(alias, caller);
  }
  return aliases;
}

Json describe_alias(const lifecycle::Alias& alias, const Caller& caller) {
  Json previous = Json::array();
  for (const store::AliasTarget& target : alias.previous) previous.push_back(target.submission_id);
  return {{"name", alias.name},
          {"submission_id", alias.target.submission_id},
          {"set_by", access::shown_actor(caller, alias.target.set_by)},
          {"set_at", format_timestamp(alias.target.set_at)},
          {"previous", previous}};
}

Json list_keys(Platform& platform, const Caller& caller) {
  require_role(caller, Action::Administer);
  Json keys = Json::object();
  for (const store::KeyRow& key : store::list_keys(*platform.database)) {
    keys[key.id] = access::to_json(key);
  }
  return keys;
}

std::string render_metrics(Platform& platform, const Caller& caller) {
  require_role(caller, Action::Monitor);
  const auto counts = store::count_by_status(*platform.database);
  for (const submission::Status status : submission::kStatuses) {
    platform.metrics.set(kSubmissions, counts.contains(status) ? counts.at(status) : 0,
                         {{"status", std::string(to_string(status))}});
  }
  std::string page = visible_metrics(platform, caller);
  gateway::forget_stopped_models(platform.metrics, *platform.database);  // now that they are read
  return page;
}

void require_ready(Platform& platform) {
  store::find_status(*platform.database, "");  // throws if the database does not answer
  const uint64_t free_bytes = disk_of(platform.pipeline.work_folder).free_bytes;
  if (platform.settings.database.empty() && free_bytes < kMinFreeBytes) {
    fail(ErrorKind::Unavailable,
         "the data folder's disk is full, so the database cannot be written; free some space");
  }
}

}  // namespace paddock::platform
