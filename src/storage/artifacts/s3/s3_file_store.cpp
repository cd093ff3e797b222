#include "base/crypto/hash.h"
#include "base/error.h"
#include "storage/artifacts/s3/s3_store.h"
#include "storage/artifacts/s3/s3_transfer.h"

namespace paddock::artifacts {
namespace {

class S3FileStore final : public FileStore {
 public:
  explicit S3FileStore(std::unique_ptr<S3Client> client) : client_(std::move(client)) {}

  void copy_in(const Path& file, std::string_view path) override {
    upload_file(*client_, file, require_inside(path), sha256_of_file(file));
  }

  void move_in(const Path& file, std::string_view path) override {
    copy_in(file, path);
    std::filesystem::remove(file);
  }

  void copy_out(std::string_view path, const Path& file) const override {
    const std::optional<S3Object> object = client_->look_at(require_inside(path));
    if (!object) fail(ErrorKind::NotFound, "{} is missing; store it again", location(path));
    make_folder(file.parent_path());
    download_file(*client_, *object, file);
  }

  std::vector<StoredFile> list(std::string_view folder) const override {
    std::vector<StoredFile> files;
    for (S3Object& object : client_->list(require_inside(folder))) {
      files.push_back(std::move(object.file));
    }
    return files;
  }

  void remove(std::string_view folder) override {
    remove_objects(*client_, require_inside(folder));
  }

  std::string location(std::string_view folder) const override {
    return client_->location_of(require_inside(folder));
  }

 private:
  std::unique_ptr<S3Client> client_;
};

}  // namespace

std::unique_ptr<FileStore> open_s3_file_store(std::unique_ptr<S3Client> client) {
  return std::make_unique<S3FileStore>(std::move(client));
}

}  // namespace paddock::artifacts
