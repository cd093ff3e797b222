#include "fuzz/checks.h"
#include "fuzz/targets.h"
#include "storage/artifacts/s3/aws_replies.h"
#include "storage/artifacts/s3/aws_xml.h"

namespace paddock::fuzz {
namespace {

// A name from a listing becomes the name of a file.
void expect_to_stay_in_a_folder(const std::string& name) {
  const Path path = Path("/folder") / name;
  expect(!name.empty() && !name.contains('\0') && path.has_filename());
  expect(path.string().starts_with("/folder/") && path.lexically_normal() == path);
}

}  // namespace

void s3_reply(std::string_view bytes) {
  using namespace artifacts;
  for (const std::string_view prefix : {"", "models/"}) {
    for (const S3Object& object : read_listing_page(bytes, prefix).value_or({}).objects) {
      expect_to_stay_in_a_folder(object.file.name);
      expect(object.file.bytes < uint64_t{1} << 50U);  // so that a page's sum has room
    }
    for (const UnfinishedUpload& upload : read_unfinished_uploads(bytes, prefix)) {
      expect_to_stay_in_a_folder(upload.path);
      expect(!upload.id.empty());
    }
  }
  if (const std::optional<TemporaryKey> given = read_temporary_key(bytes)) {
    expect(!given->key.id.empty() && !given->key.secret.empty());
    const std::string written = format_timestamp(given->expires_at);
    expect(parse_aws_time(written) == given->expires_at);
    const std::string stated = xml_text(bytes, "Expiration");
    for (const size_t start : {5, 8, 11, 14, 17}) {
      expect(stated[start + 1] == written[start + 1]);  // no field was guessed, or carried over
    }
  }
  for (const std::string_view name : {"Code", "Message", "Region", "UploadId"}) {
    expect(xml_text(bytes, name).size() <= 2 * bytes.size());
  }
  // Elements that overlapped would take quadratic time to read.
  size_t inside = 0;
  for (const std::string_view upload : xml_elements(bytes, "Upload")) inside += upload.size();
  expect(inside <= bytes.size());

  // A part's ETag goes back to S3 as it came.
  expect(xml_text("<ETag>" + escape_xml(bytes) + "</ETag>", "ETag") == bytes);
}

}  // namespace paddock::fuzz
