#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

namespace paddock {

using Path = std::filesystem::path;

// Throws the Error for an errno met while trying to `action` ("write") a path, with the way out.
[[noreturn]] void fail_on_file(std::string_view action, const Path& path, int error_number);

// An open file. Every failure throws through fail_on_file. Reads and writes at an offset may run
// on several threads at once.
class File {
 public:
  enum class Mode {
    Read,
    Replace,  // creates or empties
    Update,   // creates or keeps; `append` continues at the end
  };

  File(Path path, Mode mode, int permissions = 0666);
  File(File&& other) noexcept;
  File& operator=(File&&) = delete;
  ~File();

  const Path& path() const { return path_; }
  int descriptor() const { return descriptor_; }
  uint64_t size() const;

  // Fills the buffer unless the file ends first; returns the bytes read. `read` works on pipes too.
  size_t read(std::span<std::byte> buffer);
  size_t read_at(uint64_t offset, std::span<std::byte> buffer) const;

  void append(std::span<const std::byte> bytes);
  void append(std::string_view text) { append(std::as_bytes(std::span(text))); }
  void write_at(uint64_t offset, std::span<const std::byte> bytes);
  void resize(uint64_t size);
  void sync();

  // An exclusive advisory lock that lasts until the file is closed or the process ends.
  void lock();
  bool try_lock();

 private:
  Path path_;
  int descriptor_;
};

// Throws Invalid if the file is longer than `max_bytes`.
std::string read_file(const Path& path, uint64_t max_bytes = uint64_t{256} << 20U);

// Readers see the old content or the new, whole, even after a crash.
void write_file(const Path& path, std::string_view content, int permissions = 0666);

void make_folder(const Path& path);

// Renames, replacing a file or an empty folder, and makes the new name durable.
void move_into_place(const Path& from, const Path& to);

// A new folder that is removed, with all in it, unless it has been moved away by then.
class TemporaryFolder {
 public:
  explicit TemporaryFolder(const Path& parent = std::filesystem::temp_directory_path(),
                           std::string_view prefix = "paddock-");
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const Path& path() const { return path_; }

 private:
  Path path_;
};

}  // namespace paddock
