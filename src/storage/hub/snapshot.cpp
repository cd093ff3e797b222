#include "storage/hub/snapshot.h"

#include <algorithm>

#include "base/error.h"
#include "base/log.h"
#include "base/strings.h"
#include "storage/hub/download.h"
#include "storage/hub/folder.h"
#include "storage/hub/listing.h"
#include "storage/hub/names.h"
#include "storage/hub/own_weights.h"

namespace paddock::hub {
namespace {

constexpr size_t kShortHash = 12;

ModelSource with_pin(ModelSource source, const Pins& pins) {
  if (const auto pin = pins.find(to_string(source)); pin != pins.end()) {
    source.revision = pin->second;
  }
  return source;
}

}  // namespace

struct Snapshot::State {
  State(ModelSource opened, Settings given, std::stop_token stop)
      : name(to_string(opened)),
        source(with_pin(std::move(opened), given.policy.pins)),
        settings(std::move(given)),
        hub(source, settings, std::move(stop)),
        cache(settings.cache, source.repo) {}

  std::string name;
  ModelSource source;
  Settings settings;
  Connection hub;
  RepoCache cache;
  std::string revision;
  std::vector<ModelFile> files;
  Path folder;
  std::vector<FileStamp> stamps;  // of a folder's files, when it was opened
  bool may_read = false;          // what the cache and the kept copies have of this revision
  std::map<std::string, Path> fetched;
  std::optional<Path> copy;  // in use, in place of the hub
  std::optional<FileLock> kept_weights;

  std::string wanted() const { return source.revision.empty() ? "main" : source.revision; }

  // What the cache knows, perhaps from another program that left no listing.
  bool open_from_cache() {
    revision = cache.find_ref(wanted()).value_or("");
    if (revision.empty()) return false;
    files = cache.find_listing(revision).value_or(cache.files_present(revision));
    return !files.empty();
  }

  void open_from_hub() {
    const Revision found = resolve_revision(hub, wanted());
    if (auto known = cache.find_listing(found.commit)) {
      files = *std::move(known);
    } else {
      const Listing listing = list_files(hub, found);
      files = files_of(listing.files);
      if (!files.empty()) cache.save_listing(found.commit, listing);
    }
    revision = found.commit;
    if (!is_commit(wanted())) cache.save_ref(wanted(), revision);
  }

  void open_repository() {
    if (!is_relative_name(wanted())) {
      fail(ErrorKind::Invalid, "'{}' is not a branch, tag or commit", excerpt(wanted()));
    }
    const std::optional<Reader>& reader = settings.policy.reader;
    if (reader && !reader->commits.contains(wanted())) return open_for(*reader);
    may_read = true;
    const bool is_cached = open_from_cache();
    if (settings.offline && !is_cached) fail_offline(to_string(source));
    if (settings.offline || (is_commit(wanted()) && cache.find_listing(wanted()))) return;
    if (!is_cached) return open_from_hub();
    refresh([&] { open_from_hub(); });
  }

  // If the hub does not confirm access, the cache serves only what was public or is on the
  // allow-list. A reader's errors never depend on what else is cached.
  void open_for(const Reader& reader) {
    const bool is_cached =
        open_from_cache() && (reader.may_borrow_token(source.repo) || cache.was_public(revision));
    const auto ask_hub = [&] {
      open_from_hub();
      require_download(hub, revision, files);
      if (hub.is_anonymous()) cache.note_public(revision);
    };
    if (!settings.offline) {
      is_cached ? refresh(ask_hub) : ask_hub();
    } else if (!is_cached) {
      fail(ErrorKind::Denied,
           "the server is offline (HF_HUB_OFFLINE), so the hub cannot say whether you may read {}; "
           "ask an admin to fetch it and add it to the server's allowed_repos",
           source.repo);
    }
    may_read = true;
  }

  // Keeps to what was opened from the cache if the hub does not answer.
  void refresh(const std::function<void()>& ask_hub) {
    const auto cached = std::pair(revision, files);
    try {
      hub.limit_attempts(std::min(settings.attempts, 2));
      ask_hub();
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::Unavailable) throw;
      hub.check_stop();
      std::tie(revision, files) = cached;
      log::warning("the hub does not answer, so {} is taken from the cache, at commit {}",
                   source.repo, revision);
    }
    hub.limit_attempts(settings.attempts);
  }

  [[noreturn]] void fail_offline(std::string_view what) const {
    fail(ErrorKind::NotFound,
         "{} is not in the cache {} and HF_HUB_OFFLINE is set; unset it to fetch it", what,
         settings.cache.string());
  }

  bool turn_to_copy(const Error& error) {
    if (error.kind() != ErrorKind::NotFound || !may_read || revision.empty() ||
        !settings.find_copy) {
      return false;
    }
    copy = settings.find_copy(revision);
    if (copy) log::warning("{} is taken from its kept copy: {}", source.repo, error.what());
    return copy.has_value();
  }

  Path bring(const ModelFile& file, const Progress& progress) {
    if (copy) return *copy / file.name;
    Path path = folder / file.name;
    if (source.is_folder()) return path;
    if (file.holds_weights()) use_weights(file);
    if (is_in_place(file, path)) return path;
    try {
      if (settings.offline) fail_offline(fmt::format("{} of {}", file.name, source.repo));
      download(hub, cache, revision, file, progress);
    } catch (const Error& error) {
      if (!turn_to_copy(error)) throw;
      return *copy / file.name;
    }
    return path;
  }

  void use_weights(const ModelFile& file) {
    if (!kept_weights) {
      if (auto lock = keep_weights(cache)) kept_weights.emplace(std::move(*lock));
    }
    note_use(cache, blob_name(revision, file));
  }

  std::string folder_revision(const Progress& progress) const {
    std::string found = hash_folder(folder, files, [&](uint64_t done, uint64_t total) {
      hub.check_stop();
      if (progress) progress(done, total);
    });
    if (source.revision.empty() || source.revision == found) return found;
    fail(ErrorKind::Invalid,
         "the folder {} has changed since it was submitted, from {} to {}; put those files back, "
         "or make a new submission of what it holds now",
         name, source.revision.substr(0, kShortHash), found.substr(0, kShortHash));
  }
};

Snapshot::Snapshot(ModelSource source, Settings settings, std::stop_token stop)
    : state_(std::make_unique<State>(std::move(source), std::move(settings), std::move(stop))) {
  if (state_->source.is_folder()) {
    state_->folder = state_->source.folder;
    state_->files = list_folder(state_->folder);
    state_->stamps = stamp_files(state_->folder, state_->files);
    return;
  }
  try {
    state_->open_repository();
  } catch (const Error& error) {
    if (!state_->turn_to_copy(error)) throw;
    state_->files = list_folder(*state_->copy);
  }
  state_->folder = state_->copy.value_or(state_->cache.snapshot(state_->revision));
}

Snapshot::Snapshot(Snapshot&&) noexcept = default;
Snapshot& Snapshot::operator=(Snapshot&&) noexcept = default;
Snapshot::~Snapshot() = default;

const std::string& Snapshot::name() const { return state_->name; }
const ModelSource& Snapshot::source() const { return state_->source; }
const std::vector<ModelFile>& Snapshot::files() const { return state_->files; }
const std::map<std::string, Path>& Snapshot::fetched() const { return state_->fetched; }
const Path& Snapshot::folder() const { return state_->folder; }

const std::string& Snapshot::revision(const Progress& progress) const {
  if (state_->revision.empty()) state_->revision = state_->folder_revision(progress);
  return state_->revision;
}

void Snapshot::require_unchanged() const {
  if (!source().is_folder() || stamp_files(folder(), files()) == state_->stamps) return;
  fail(ErrorKind::Invalid,
       "the folder {} was written to while it was read; wait until it is complete, and try again",
       name());
}

const ModelFile* Snapshot::find(std::string_view file_name) const {
  const auto found = std::ranges::find(files(), file_name, &ModelFile::name);
  return found == files().end() ? nullptr : &*found;
}

uint64_t Snapshot::bytes_to_fetch(const ModelFile& file) const {
  return source().is_folder() || state_->copy ? 0 : bytes_missing(state_->cache, revision(), file);
}

Path Snapshot::fetch(std::string_view file_name, const Progress& progress) {
  const ModelFile* file = find(file_name);
  if (file == nullptr) {
    fail(ErrorKind::NotFound, "{} has no file {}", to_string(source()), excerpt(file_name, 200));
  }
  Path path = state_->bring(*file, progress);
  state_->fetched[file->name] = path;
  if (progress) progress(file->size, file->size);
  return path;
}

}  // namespace paddock::hub
