#include <gmock/gmock.h>

#include "base/crypto/hash.h"
#include "base/strings.h"
#include "storage/artifacts/s3/s3_store.h"
#include "storage/artifacts/s3/s3_transfer.h"
#include "storage/artifacts/scripted_s3.h"
#include "support/artifacts.h"
#include "support/errors.h"
#include "support/eventually.h"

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

TEST(S3Address, HasTheBucketInThePathOfTheMostSpecificEndpoint) {
  ScriptedS3 s3([](const auto&, auto&) { return http::text_reply("text"); });
  s3.variables.set("AWS_ENDPOINT_URL", s3.url() + "/any");
  s3.variables.set("AWS_ENDPOINT_URL_S3", replace_all(s3.url(), "127.0.0.1", "localhost") + "/");
  EXPECT_EQ(S3Client("s3://models/x/").read("a b"), "text");
  EXPECT_THAT(s3.requests(), ElementsAre("GET /models/x/a%20b"));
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

  void upload() const {
    File(file, File::Mode::Replace).resize(kTwoParts);
    upload_file(S3Client("s3://b", kNoWait), file, "key", "abc");
  }

  void download(const S3Object& object) const {
    download_file(S3Client("s3://b", kNoWait), object, file);
  }

  TemporaryFolder folder;
  Path file = folder.path() / "file";
};

TEST_F(S3Faults, ACompletionThatAnswers200WithAnErrorIsTriedAgainAndThenAborted) {
  ScriptedS3 s3(completing([](http::Call&) { return refusal(200, "InternalError"); }));
  EXPECT_THAT([&] { upload(); }, fails_with(ErrorKind::Unavailable, "InternalError"));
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
  upload();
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
  upload();
  noted = "another";
  EXPECT_THAT([&] { upload(); }, fails_with(ErrorKind::Unavailable, "NoSuchUpload"));
}

TEST_F(S3Faults, ARefusalIsNotTriedAgainAndNoManifestFollowsIt) {
  ScriptedS3 s3([](const std::string& request, http::Call&) {
    return request.starts_with("GET") ? refusal(404, "NoSuchKey") : refusal(403, "AccessDenied");
  });
  const auto store = open_s3_store(std::make_unique<S3Client>("s3://b", kNoWait));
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
  download({.file = {"key", 7}, .sha256 = sha256("weights")});
  EXPECT_EQ(read_file(file), "weights");
  EXPECT_THAT([&] { download({.file = {"key", 7}, .sha256 = sha256("WEIGHTS")}); },
              fails_with(ErrorKind::Invalid, "is damaged"));
}

TEST_F(S3Faults, ARangeThatIsIgnoredIsNotTakenForThePart) {
  ScriptedS3 s3([](const auto&, auto&) { return http::text_reply(std::string(kTwoParts, 'x')); });
  EXPECT_THAT([&] { download({.file = {"key", kTwoParts}}); },
              fails_with(ErrorKind::Invalid, "Range"));
}

TEST_F(S3Faults, AnAnswerIsNotKeptPastItsLimit) {
  ScriptedS3 s3(
      [](const auto&, auto&) { return http::text_reply(std::string(3 * kTwoParts, 'x')); });
  EXPECT_THAT([&] { S3Client("s3://b").read("key"); },
              fails_with(ErrorKind::Invalid, "longer than"));
  EXPECT_EQ(s3.requests().size(), 1);
}

TEST_F(S3Faults, ABodyIsSignedWholeAndSentAgainToTheRegionThatTheStoreNames) {
  ScriptedS3 s3([](const std::string&, http::Call& call) {
    EXPECT_EQ(call.body(), "weights");
    EXPECT_EQ(call.header("x-amz-content-sha256"), sha256("weights"));
    EXPECT_EQ(call.header("x-amz-sdk-checksum-algorithm"), std::nullopt);
    if (call.header("Authorization").value_or("").contains("/eu-west-3/")) return http::Reply();
    return http::Reply{.status = 301, .headers = {{"x-amz-bucket-region", "eu-west-3"}}};
  });
  write_file(file, "weights");
  const S3Client client("s3://b");
  upload_file(client, file, "one", "abc");
  upload_file(client, file, "two", "abc");
  EXPECT_THAT(s3.requests(), ElementsAre("PUT /b/one", "PUT /b/one", "PUT /b/two"));
}

TEST_F(S3Faults, AStopEndsAnUploadAndAbortsIt) {
  std::stop_source stop;
  ScriptedS3 s3([&](const std::string& request, http::Call& call) {
    if (request.ends_with("part")) stop.request_stop();
    return completing({})(request, call);
  });
  File(file, File::Mode::Replace).resize(kTwoParts);
  EXPECT_THAT(
      [&] { upload_file(S3Client("s3://b"), file, "key", "abc", {.stop = stop.get_token()}); },
      fails_with(ErrorKind::Unavailable, "stopped"));
  EXPECT_THAT(s3.requests(), Contains("DELETE /b/key upload"));
}

TEST_F(S3Faults, AStopDoesNotWaitForAStoreThatIsSilent) {
  std::stop_source stop;
  const ScriptedS3 s3([&](const std::string&, http::Call& call) {
    stop.request_stop();
    eventually([&] { return call.client_gone(); });
    return http::Reply();
  });
  write_file(file, "short");
  const Stopwatch watch;
  EXPECT_THAT(
      [&] { upload_file(S3Client("s3://b"), file, "key", "abc", {.stop = stop.get_token()}); },
      fails_with(ErrorKind::Unavailable, "stopped"));
  EXPECT_LT(watch.elapsed(), Seconds(30));  // silence alone ends a request after 60 s
}

TEST_F(S3Faults, AFileThatShrinksIsNotBlamedOnTheStore) {
  const ScriptedS3 s3([](const auto&, auto&) { return http::Reply(); });
  write_file(file, "short");
  const File opened(file, File::Mode::Read);
  EXPECT_THAT([&] { S3Client("s3://b", kNoWait).upload_part({"key", "7"}, 1, opened, {0, 9}, {}); },
              fails_with(ErrorKind::Invalid, "changed while it was being stored"));
}

TEST_F(S3Faults, AServerThatIsNotS3DoesNotPassForAnEmptyBucket) {
  for (const char* page : {"", "Welcome", "<html><p>Welcome</p></html>"}) {
    const ScriptedS3 s3([&](const auto&, auto&) { return http::text_reply(page); });
    EXPECT_THAT([&] { S3Client("s3://b").list(""); },
                fails_with(ErrorKind::Invalid, "does not answer as S3 does"));
  }
}

TEST_F(S3Faults, AListingIsReadToItsLastPage) {
  ScriptedS3 s3([](const std::string&, http::Call& call) {
    return http::text_reply(fmt::format(
        "<ListBucketResult><Name>b</Name><KeyCount>1</KeyCount>{}</ListBucketResult>",
        call.query("continuation-token") == "a+/="
            ? "<Contents><Key>up/&#233;&amp;</Key><Size>0</Size></Contents>"
              "<Contents><Key>up/dir/</Key></Contents>"
            : "<Contents><Key>up/a</Key><Size>3</Size></Contents><Contents><Key>up/../b</Key>"
              "</Contents><NextContinuationToken>a+/=</NextContinuationToken>"));
  });
  const std::vector<S3Object> objects = S3Client("s3://b").list("up");
  ASSERT_EQ(objects.size(), 2);
  EXPECT_EQ(objects[0].file.bytes, 3);
  EXPECT_EQ(objects[1].file.name, "é&");
}

TEST_F(S3Faults, AListingThatNeverEndsOrHasAnImpossibleSizeIsRefused) {
  for (const std::string_view page : {"<NextContinuationToken>again</NextContinuationToken>",
                                      "<Contents><Key>up/a</Key><Size>-1</Size></Contents>"}) {
    ScriptedS3 s3([&](const auto&, auto&) {
      return http::text_reply(
          fmt::format("<ListBucketResult><Name>b</Name>{}</ListBucketResult>", page));
    });
    EXPECT_THAT([&] { S3Client("s3://b").list("up"); },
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
    return http::text_reply(
        "<ListMultipartUploadsResult>" + upload(ours + "/old", "2025-05-15T23:59:59.000Z") +
        upload(ours + "/new", "2025-05-16T00:00:01.000Z") +
        upload("p/backups/old", "2025-05-15T23:59:59.000Z") + "</ListMultipartUploadsResult>");
  });
  abort_uploads_before(S3Client("s3://b/p"),
                       std::chrono::sys_days(std::chrono::year(2025) / 5 / 16));
  EXPECT_THAT(s3.requests(), ElementsAre("GET /b begin", "DELETE /b/" + ours + "/old upload"));
}

}  // namespace
}  // namespace paddock::artifacts
