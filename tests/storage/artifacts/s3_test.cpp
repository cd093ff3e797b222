#include <gmock/gmock.h>

#include "base/crypto/hash.h"
#include "storage/artifacts/s3/s3_store.h"
#include "storage/artifacts/s3/s3_transfer.h"
#include "storage/artifacts/scripted_s3.h"
#include "support/artifacts.h"
#include "support/errors.h"

namespace paddock::artifacts {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

constexpr Seconds kNoWait{0};
constexpr uint64_t kTwoParts = (uint64_t{8} << 20U) + 1;

TEST(S3Parts, KeepToTheLimitsOfS3) {
  for (const uint64_t size : {0ULL, 5'242'881ULL, 83'886'080'000ULL, 83'886'080'001ULL,
                              250'000'000'000ULL, 5'000'000'000'000ULL}) {
    const std::vector<Part> parts = plan_parts(size);
    ASSERT_GE(parts.size(), 1);
    EXPECT_LE(parts.size(), 10'000);
    uint64_t covered = 0;
    for (const Part& part : parts) {
      ASSERT_EQ(part.offset, covered);
      ASSERT_TRUE(&part == &parts.back() || part.bytes >= 5'242'880);
      covered += part.bytes;
    }
    EXPECT_EQ(covered, size);
  }
}

TEST(S3Address, FollowsTheEndpointTheRegionAndTheBucketsName) {
  const auto url = [](std::string_view location, std::map<std::string, std::string> variables) {
    return S3Client(location, settings_of(std::move(variables))).url_of({.path = "a b"});
  };
  EXPECT_EQ(url("s3://models/x/", {}), "https://models.s3.us-east-1.amazonaws.com/x/a%20b");
  EXPECT_EQ(url("s3://my.models", {{"AWS_DEFAULT_REGION", "cn-north-1"}}),
            "https://s3.cn-north-1.amazonaws.com.cn/my.models/a%20b");
  EXPECT_EQ(url("s3://models",
                {{"AWS_ENDPOINT_URL", "http://any"}, {"AWS_ENDPOINT_URL_S3", "http://s3:9000/"}}),
            "http://s3:9000/models/a%20b");
  for (const char* bad : {"s3://", "s3:///x", "s3://Models", "s3://id:secret@b", "s3://b/../c"}) {
    EXPECT_THAT([&] { parse_s3_location(bad); }, fails_with(ErrorKind::Invalid, "s3://bucket"));
  }
}

class S3Faults : public testing::Test {
 protected:
  // All of an upload goes well, up to its completion.
  static ScriptedS3::Script completing(const http::Handler& complete) {
    return [complete](const std::string& request, http::Call& call) {
      if (request.ends_with("begin")) {
        return http::text_reply(
            "<InitiateMultipartUploadResult><UploadId>7</UploadId></"
            "InitiateMultipartUploadResult>");
      }
      if (request.starts_with("PUT") || request.starts_with("DELETE")) return http::Reply();
      return complete(call);
    };
  }

  void upload(const ScriptedS3& s3) const {
    File(file, File::Mode::Replace).resize(kTwoParts);
    upload_file(S3Client("s3://b", s3.settings(), kNoWait), file, "key", "abc");
  }

  void download(const ScriptedS3& s3, const S3Object& object) const {
    download_file(S3Client("s3://b", s3.settings(), kNoWait), object, file);
  }

  TemporaryFolder folder;
  Path file = folder.path() / "file";
};

TEST_F(S3Faults, ACompletionThatAnswers200WithAnErrorIsTriedAgainAndThenAborted) {
  ScriptedS3 s3(completing([](http::Call&) { return refusal(200, "InternalError"); }));
  EXPECT_THAT([&] { upload(s3); }, fails_with(ErrorKind::Unavailable, "InternalError"));
  EXPECT_THAT(s3.requests(), Contains("POST /b/key upload").Times(7));
  EXPECT_EQ(s3.requests().back(), "DELETE /b/key upload");
}

TEST_F(S3Faults, ACompletionThatPassesOnALaterTrySendsNoPartAgain) {
  std::vector replies{http::text_reply("<CompleteMultipartUploadResult/>"), http::text_reply("  "),
                      refusal(200, "SlowDown")};
  ScriptedS3 s3(completing([&](http::Call&) {
    http::Reply reply = replies.back();
    replies.pop_back();
    return reply;
  }));
  upload(s3);
  EXPECT_TRUE(replies.empty());
  EXPECT_THAT(s3.requests(), Contains("PUT /b/key part").Times(2));
  EXPECT_THAT(s3.requests(), Not(Contains("DELETE /b/key upload")));
}

TEST_F(S3Faults, AnUploadThatIsGoneCountsOnlyIfOurObjectIsThere) {
  std::string noted = "abc";
  ScriptedS3 s3(completing([&](http::Call& call) {
    if (call.method() == "POST") return refusal(404, "NoSuchUpload");
    return http::Reply{.headers = {{"x-amz-meta-sha256", noted}}};
  }));
  upload(s3);
  noted = "another";
  EXPECT_THAT([&] { upload(s3); }, fails_with(ErrorKind::Unavailable, "NoSuchUpload"));
}

TEST_F(S3Faults, ARefusalIsNotTriedAgainAndNoManifestFollowsIt) {
  ScriptedS3 s3([](const std::string& request, http::Call&) {
    return request.starts_with("GET") ? refusal(404, "NoSuchKey") : refusal(403, "AccessDenied");
  });
  const auto store = open_s3_store(std::make_unique<S3Client>("s3://b", s3.settings(), kNoWait));
  const Path draft = write_stub_artifact(folder.path() / "draft", "one");
  EXPECT_THAT([&] { store->put(draft); }, fails_with(ErrorKind::Denied, "check the credentials"));
  EXPECT_THAT(s3.requests(), ElementsAre(testing::StartsWith("GET"), HasSubstr("model.gguf")));
  EXPECT_TRUE(std::filesystem::exists(draft / kWeightsFile));
}

TEST_F(S3Faults, ADownloadThatBreaksOffIsTriedAgain) {
  bool breaks = true;
  ScriptedS3 s3([&](const std::string&, http::Call&) {
    if (!std::exchange(breaks, false)) return http::text_reply("weights");
    return http::Reply{.stream = [](const http::Send& send) {
      send("wei");
      fail(ErrorKind::Unavailable, "cut");
    }};
  });
  download(s3, {.file = {"key", 7}, .sha256 = sha256("weights")});
  EXPECT_EQ(read_file(file), "weights");
  EXPECT_THAT([&] { download(s3, {.file = {"key", 7}, .sha256 = sha256("WEIGHTS")}); },
              fails_with(ErrorKind::Invalid, "is damaged"));
}

TEST_F(S3Faults, ARangeThatIsIgnoredIsNotTakenForThePart) {
  ScriptedS3 s3([](const auto&, auto&) { return http::text_reply(std::string(kTwoParts, 'x')); });
  EXPECT_THAT([&] { download(s3, {.file = {"key", kTwoParts}}); },
              fails_with(ErrorKind::Invalid, "Range"));
}

TEST_F(S3Faults, AListingIsReadToItsLastPage) {
  ScriptedS3 s3([](const std::string&, http::Call& call) {
    return http::text_reply(fmt::format(
        "<ListBucketResult><KeyCount>1</KeyCount>{}</ListBucketResult>",
        call.query("continuation-token") == "a+/="
            ? "<Contents><Key>up/&#233;&amp;</Key><Size>0</Size></Contents>"
              "<Contents><Key>up/dir/</Key></Contents>"
            : "<Contents><Key>up/a</Key><Size>3</Size></Contents><Contents><Key>up/../b</Key>"
              "</Contents><NextContinuationToken>a+/=</NextContinuationToken>"));
  });
  const std::vector<S3Object> objects = S3Client("s3://b", s3.settings()).list("up");
  ASSERT_EQ(objects.size(), 2);
  EXPECT_EQ(objects[0].file.bytes, 3);
  EXPECT_EQ(objects[1].file.name, "é&");
}

TEST_F(S3Faults, AListingThatNeverEndsOrHasAnImpossibleSizeIsRefused) {
  for (const std::string_view page : {"<NextContinuationToken>again</NextContinuationToken>",
                                      "<Contents><Key>up/a</Key><Size>-1</Size></Contents>"}) {
    ScriptedS3 s3([&](const auto&, auto&) {
      return http::text_reply(fmt::format("<ListBucketResult>{}</ListBucketResult>", page));
    });
    EXPECT_THAT([&] { S3Client("s3://b", s3.settings()).list("up"); },
                fails_with(ErrorKind::Invalid, "does not answer as S3 does"));
  }
}

TEST_F(S3Faults, OnlyOurOwnOldUploadsAreAborted) {
  const std::string ours = "p/" + std::string(64, 'a');
  const auto upload = [](const std::string& key, std::string_view time) {
    return fmt::format(
        "<Upload><Key>{}</Key><UploadId>1</UploadId><Initiated>{}</Initiated></Upload>", key, time);
  };
  ScriptedS3 s3([&](const auto&, auto&) {
    return http::text_reply(upload(ours + "/old", "2025-05-15T23:59:59.000Z") +
                            upload(ours + "/new", "2025-05-16T00:00:01.000Z") +
                            upload("p/backups/old", "2025-05-15T23:59:59.000Z"));
  });
  abort_uploads_before(S3Client("s3://b/p", s3.settings()),
                       std::chrono::sys_days(std::chrono::year(2025) / 5 / 16));
  EXPECT_THAT(s3.requests(), ElementsAre("GET /b/ begin", "DELETE /b/" + ours + "/old upload"));
}

}  // namespace
}  // namespace paddock::artifacts
