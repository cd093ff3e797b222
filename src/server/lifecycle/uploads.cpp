#include "server/lifecycle/uploads.h"

#include <algorithm>

#include "base/crypto/hash.h"
#include "base/encoding/utf8.h"
#include "base/error.h"
#include "base/log.h"
#include "base/os/disk.h"
#include "base/strings.h"
#include "server/store/models/default_rewards.h"
#include "server/store/models/holdings.h"
#include "server/store/models/submissions.h"
#include "storage/artifacts/local_copy.h"

namespace paddock::lifecycle {
namespace {

constexpr auto kMinLife = std::chrono::days(1);
constexpr size_t kMaxFileName = 255;
constexpr size_t kMaxUploadedFiles = 2000;
constexpr int kMaxUnusedUploads = 100;
constexpr int kMaxFolderDepth = 3;
constexpr std::chrono::seconds kReceivingLease{60};
constexpr std::chrono::seconds kLandingLease{3600};  // nothing renews it while a file goes to S3
constexpr uint64_t kBytesBetweenChecks = uint64_t{32} << 20U;
constexpr std::string_view kIdPrefix = "upload_";

void check_file_name(std::string_view name) {
  // S3 could not list a name with a control character.
  const bool is_text = is_utf8(name) && std::ranges::none_of(name, [](unsigned char letter) {
                         return letter < ' ';
                       });
  const bool is_deep = std::ranges::count(name, '/') > kMaxFolderDepth;
  if (name.size() > kMaxFileName || !is_text || is_deep || !artifacts::stays_inside(name)) {
    fail(ErrorKind::Invalid,
         "'{}' cannot name a file in an upload: give a relative path of up to {} bytes and {} "
         "folders, without \"..\"",
         excerpt(name), kMaxFileName, kMaxFolderDepth);
  }
}

std::string name_of(std::string_view id) { return fmt::format("uploads/{}", id); }

[[noreturn]] void fail_on_missing(std::string_view id, std::string_view user) {
  fail(ErrorKind::NotFound, "{} has no upload '{}'; upload the folder again", user, excerpt(id));
}

void require_no_landing(store::Sql& sql, const store::UploadRow& upload, Time now) {
  for (const store::ArrivalRow& arrival : store::list_arrivals(sql, upload.owner, now)) {
    if (arrival.upload_id != upload.id || !arrival.is_landing) continue;
    fail(ErrorKind::Busy, "a file is being stored in {}; try again once its request is answered",
         upload.id);
  }
}

}  // namespace

// One file's claim on room, which every server sees, from its first byte until it is in place.
class Uploads::Arrival {
 public:
  Arrival(const Uploads& uploads, std::string_view id, const submission::Owner& owner)
      : uploads_(uploads), owner_(owner), row_{.id = random_hex(12), .upload_id = std::string(id)} {
    save([](store::Sql&) {});
  }

  Arrival(const Arrival&) = delete;
  Arrival& operator=(const Arrival&) = delete;

  ~Arrival() {
    try {
      uploads_.database_.transact([&](store::Sql& sql) {
        store::delete_arrival(sql, row_.id);
        store::set_upload_bytes(sql, row_.upload_id, std::nullopt);
      });
    } catch (const std::exception& error) {
      log::warning("room in {} stays reserved for a while: {}", row_.upload_id, error.what());
    }
  }

  // The file will have `bytes`, of which `written` are on the disk, and replaces `replaced`.
  void reserve(uint64_t bytes, uint64_t written, uint64_t replaced) {
    row_.bytes = static_cast<int64_t>(bytes);
    save([&](store::Sql& sql) {
      uint64_t stored = 0;
      uint64_t arriving = bytes;
      uint64_t of_upload = bytes;
      for (const auto& upload : store::list_uploads(sql, owner_.name)) {
        uint64_t size = uploads_.size_of(sql, upload);
        if (upload.id == row_.upload_id) {
          size -= std::min(size, replaced);
          of_upload += size;
        }
        stored += size;
      }
      for (const auto& other : store::list_arrivals(sql, owner_.name, uploads_.clock_.now())) {
        if (other.id == row_.id) continue;
        arriving += other.bytes;
        if (other.upload_id == row_.upload_id) of_upload += other.bytes;
      }
      require_within_limits(owner_, of_upload, stored + arriving, uploads_.limits_);

      // The file store may be in S3, or on another disk than the one that receives.
      const Path root = uploads_.folder_of(row_.upload_id).parent_path().parent_path();
      const bool is_local = !artifacts::is_s3(root.string());
      const bool is_one_disk = is_local && disk_of(root).id == disk_of(uploads_.drafts_).id;
      const auto& measure_disk = uploads_.limits_.measure_disk;
      require_disk_room(owner_, arriving + (is_one_disk ? stored : 0), bytes - written,
                        measure_disk(uploads_.drafts_));
      if (is_local && !is_one_disk) {
        require_disk_room(owner_, arriving + stored, bytes, measure_disk(root));
      }
    });
  }

  bool needs_renewal() const { return uploads_.clock_.now() + kReceivingLease / 2 > row_.expires; }

  // From here on the upload cannot be sealed or deleted until this is destroyed.
  void begin_landing() {
    row_.is_landing = true;
    save([&](store::Sql& sql) { store::set_upload_bytes(sql, row_.upload_id, std::nullopt); });
  }

 private:
  void save(const store::Database::Work& also) {
    row_.expires = uploads_.clock_.now() + (row_.is_landing ? kLandingLease : kReceivingLease);
    uploads_.database_.transact([&](store::Sql& sql) {
      const auto upload = store::find_upload(sql, row_.upload_id);
      if (!upload || upload->owner != owner_.name) fail_on_missing(row_.upload_id, owner_.name);
      if (upload->is_sealed) {
        fail(ErrorKind::Invalid, "{} has been submitted and cannot change; begin another",
             upload->id);
      }
      also(sql);
      store::save_arrival(sql, row_);
    });
  }

  const Uploads& uploads_;
  const submission::Owner& owner_;
  store::ArrivalRow row_;
};

void seal_upload(store::Sql& sql, std::string_view id, Time now) {
  const auto upload = store::find_upload(sql, id);
  if (!upload) {
    fail(ErrorKind::NotFound, "the upload '{}' is gone; submit the folder again", excerpt(id));
  }
  require_no_landing(sql, *upload, now);
  store::mark_sealed(sql, id);
}

Uploads::Uploads(store::Database& database, const Clock& clock, artifacts::FileStore& files,
                 Path drafts, UploadLimits limits)
    : database_(database),
      clock_(clock),
      files_(files),
      drafts_(std::move(drafts)),
      limits_(std::move(limits)) {}

std::string Uploads::create(const submission::Owner& owner) {
  std::string id = std::string(kIdPrefix) + random_hex(12);
  database_.transact([&](store::Sql& sql) {
    const auto is_unused = [&](const auto& upload) { return !store::is_held(sql, upload.id); };
    if (!owner.is_admin && std::ranges::count_if(store::list_uploads(sql, owner.name), is_unused) >=
                               kMaxUnusedUploads) {
      fail(ErrorKind::Denied,
           "{} has {} uploads that no submission uses; make room with `paddock uploads delete ID`",
           owner.name, kMaxUnusedUploads);
    }
    store::insert_upload(sql, id, owner.name, clock_.now());
  });
  return id;
}

uint64_t Uploads::add_file(std::string_view id, const submission::Owner& owner,
                           std::string_view name, const Source& source) {
  Arrival arrival(*this, id, owner);
  check_file_name(name);

  uint64_t room = limits_.max_size;
  uint64_t replaced = 0;
  size_t others = 0;
  for (const artifacts::StoredFile& stored : files_.list(name_of(id))) {
    if (stored.name == name) {
      replaced = stored.bytes;
      continue;
    }
    room -= std::min(room, stored.bytes);
    ++others;
  }
  if (others >= kMaxUploadedFiles) {
    fail(ErrorKind::Invalid, "an upload may have {} files; send the model's own folder alone",
         kMaxUploadedFiles);
  }

  const TemporaryFolder draft(drafts_, fmt::format("{}.", id));
  File file(draft.path() / "file", File::Mode::Replace);
  uint64_t written = 0;
  uint64_t next_check = 0;
  source.read(room, [&](std::string_view bytes) {
    if (written + bytes.size() > next_check || arrival.needs_renewal()) {
      arrival.reserve(std::max(source.announced_bytes, written + bytes.size()), written, replaced);
      // A file of unknown size outgrows its claim by an eighth at most.
      next_check = written + bytes.size() +
                   std::min(std::max(source.announced_bytes, written) / 8, kBytesBetweenChecks);
    }
    file.append(bytes);
    written += bytes.size();
  });
  arrival.reserve(written, written, replaced);
  arrival.begin_landing();
  files_.move_in(file.path(), fmt::format("{}/{}", name_of(id), name));
  return written;
}

void Uploads::require(std::string_view id, const submission::Owner& user) const {
  const auto upload = store::find_upload(database_, id);
  if (upload && (upload->owner == user.name || (user.is_admin && upload->is_sealed))) return;
  fail_on_missing(id, user.name);
}

std::vector<UploadSummary> Uploads::list(const submission::Owner& user) const {
  std::vector<UploadSummary> summaries;
  const auto owner = user.is_admin ? std::nullopt : std::optional(user.name);
  for (store::UploadRow& upload : store::list_uploads(database_, owner)) {
    if (!upload.bytes) {
      database_.transact([&](store::Sql& sql) { upload.bytes = size_of(sql, upload); });
    }
    summaries.push_back({upload, store::holders_of(database_, upload.id)});
  }
  return summaries;
}

uint64_t Uploads::remove(std::string_view id, const submission::Owner& user) {
  database_.transact([&](store::Sql& sql) {
    const auto upload = store::find_upload(sql, id);
    if (!upload || (upload->owner != user.name && !user.is_admin)) {
      fail(ErrorKind::NotFound, "{} has no upload '{}'; `paddock uploads` lists them", user.name,
           excerpt(id));
    }
    if (store::has_been_default_reward(sql, id)) {
      fail(ErrorKind::Invalid, "{} has been the default reward model, which cards still name", id);
    }
    for (const std::string& holder : store::holders_of(sql, id)) {
      if (store::find_status(sql, holder) == submission::Status::TornDown) continue;
      fail(ErrorKind::Invalid, "{} is the source of {}; tear that down first", id, holder);
    }
    require_no_landing(sql, *upload, clock_.now());
    store::delete_upload(sql, id);
  });
  const uint64_t bytes = measure(id);
  files_.remove(name_of(id));
  return bytes;
}

uint64_t Uploads::measure(std::string_view id) const {
  uint64_t bytes = 0;
  for (const artifacts::StoredFile& file : files_.list(name_of(id))) bytes += file.bytes;
  return bytes;
}

int64_t Uploads::size_of(store::Sql& sql, const store::UploadRow& upload) const {
  if (upload.bytes) return *upload.bytes;
  const auto bytes = static_cast<int64_t>(measure(upload.id));
  store::set_upload_bytes(sql, upload.id, bytes);
  return bytes;
}

Path Uploads::folder_of(std::string_view id) const { return files_.location(name_of(id)); }

std::map<std::string, uint64_t> Uploads::remove_expired(bool is_dry_run) {
  const Time cutoff = clock_.now() - kMinLife;
  std::vector<std::string> expired;
  // Needs a transaction, to see a submission that is claiming the upload at this moment.
  database_.transact([&](store::Sql& sql) {
    expired = store::unheld_uploads(sql, cutoff);
    if (is_dry_run) return;
    for (const std::string& id : expired) store::delete_upload(sql, id);
  });
  std::map<std::string, uint64_t> sizes;
  for (const std::string& id : expired) {
    sizes[id] = measure(id);
    if (!is_dry_run) files_.remove(name_of(id));
  }
  if (is_dry_run) return sizes;

  // What a killed server was receiving, and nothing else that lies there.
  const auto drafts = artifacts::open_folder_file_store(drafts_.parent_path());
  for (const artifacts::StoredFile& draft : drafts->list(drafts_.filename().string())) {
    const bool is_ours = draft.name.starts_with(kIdPrefix) && draft.name.ends_with("/file");
    if (!is_ours || draft.written >= cutoff) continue;
    std::filesystem::remove_all((drafts_ / draft.name).parent_path());
  }
  return sizes;
}

}  // namespace paddock::lifecycle
