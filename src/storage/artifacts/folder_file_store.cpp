#include <algorithm>

#include "base/error.h"
#include "storage/artifacts/file_store.h"

namespace paddock::artifacts {
namespace {

namespace fs = std::filesystem;

Time time_of(fs::file_time_type written) {
  return std::chrono::floor<Time::duration>(std::chrono::file_clock::to_sys(written));
}

class FolderFileStore final : public FileStore {
 public:
  explicit FolderFileStore(const Path& root) : root_(fs::absolute(root)) {}

  void copy_in(const Path& file, std::string_view path) override {
    const Path target = make_room(path);
    // In the top folder, such as "uploads", where no reader of a model comes across it.
    const TemporaryFolder drafts(root_ / *Path(path).begin(), ".arriving-");
    const Path draft = drafts.path() / "file";
    std::error_code error;
    fs::copy_file(file, draft, error);
    if (error) fail_on_file("write", target, error.value());
    File(draft, File::Mode::Read).sync();
    move_into_place(draft, target);
  }

  void move_in(const Path& file, std::string_view path) override {
    const Path target = make_room(path);
    File(file, File::Mode::Read).sync();
    std::error_code error;
    fs::rename(file, target, error);
    if (error == std::errc::cross_device_link) {
      copy_in(file, path);
      fs::remove(file);
      return;
    }
    if (error) fail_on_file("write", target, error.value());
    File(target.parent_path(), File::Mode::Read).sync();
  }

  void copy_out(std::string_view path, const Path& file) const override {
    make_folder(file.parent_path());
    std::error_code error;
    fs::remove(file, error);  // it may be read-only, as its original is
    fs::copy_file(location(path), file, error);
    if (error) fail_on_file(fmt::format("copy {} to", location(path)), file, error.value());
  }

  std::vector<StoredFile> list(std::string_view folder) const override {
    const Path top = location(folder);
    std::vector<StoredFile> files;
    std::error_code gone;  // another may remove any of this meanwhile
    for (fs::recursive_directory_iterator entry(top, gone), end; entry != end;
         entry.increment(gone)) {
      const fs::file_time_type written = entry->last_write_time(gone);
      const uint64_t bytes = entry->file_size(gone);
      if (!gone) files.push_back({entry->path().lexically_relative(top), bytes, time_of(written)});
    }
    std::ranges::sort(files, {}, &StoredFile::name);
    return files;
  }

  void remove(std::string_view folder) override { fs::remove_all(location(folder)); }

  std::string location(std::string_view folder) const override {
    return root_ / require_inside(folder);
  }

 private:
  Path make_room(std::string_view path) const {
    Path target = location(path);
    make_folder(target.parent_path());
    return target;
  }

  Path root_;
};

}  // namespace

std::unique_ptr<FileStore> open_folder_file_store(const Path& root) {
  return std::make_unique<FolderFileStore>(root);
}

}  // namespace paddock::artifacts
