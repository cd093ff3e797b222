#include "storage/hub/snapshot.h"

#include <thread>

#include "base/log.h"
#include "storage/hub/fake_hub.h"
#include "support/errors.h"

namespace paddock::hub {
namespace {

using namespace std::chrono_literals;
using testing::Each;
using testing::ElementsAre;
using testing::Field;
using testing::IsEmpty;
using testing::SizeIs;
using Fault = std::optional<http::Reply>;

class Hub : public testing::Test {
 protected:
  Hub() { log::configure(log::Level::Error, log::Format::Text); }

  Snapshot open(std::string_view model = "org/model") const {
    return {parse_repo(model), settings};
  }
  std::string fetch_weights() const { return read_file(open().fetch("model.safetensors")); }
  Path repo() const { return cache.path() / "models--org--model"; }
  Path blob() const { return repo() / "blobs" / sha256(weights); }
  Path partial() const { return blob().string() + ".incomplete"; }

  void leave_partial(std::string_view bytes) const {
    make_folder(partial().parent_path());
    write_file(partial(), bytes);
  }

  // The next requests whose path holds `part` get these replies, in order.
  void answer(const std::string& part, std::vector<http::Reply> replies) {
    hub.fault = [=, next = size_t{0}](http::Call& call) mutable -> Fault {
      if (!call.path().contains(part) || next == replies.size()) return std::nullopt;
      return replies[next++];
    };
  }

  void always_answer(const std::string& part, const http::Reply& reply) {
    answer(part, std::vector(100, reply));
  }

  static http::Reply broken_off(const std::string& bytes, int status = 200) {
    return {.status = status, .stream = [bytes](const http::Send& send) {
              send(bytes);
              throw Error(ErrorKind::Unavailable, "cut");
            }};
  }

  const std::string weights = FakeHub::weights();
  FakeHub hub;
  TemporaryFolder cache;
  std::vector<std::chrono::milliseconds> waits;
  Settings settings{.endpoint = hub.url() + "/",
                    .cache = cache.path(),
                    .token = "hf_secret",
                    .wait = [this](auto time) { waits.push_back(time); }};
};

TEST_F(Hub, FillsTheStandardCacheFromOneCommit) {
  Snapshot snapshot = open();
  EXPECT_EQ(snapshot.revision(), kCommit);
  EXPECT_THAT(hub.seen("resolve"), IsEmpty());
  uint64_t done = 0;
  const Path path =
      snapshot.fetch("model.safetensors", [&](uint64_t bytes, uint64_t) { done = bytes; });
  EXPECT_EQ(path, repo() / "snapshots" / kCommit / "model.safetensors");
  EXPECT_EQ(std::filesystem::read_symlink(path), "../../blobs/" + sha256(weights));
  EXPECT_EQ(read_file(path), weights);
  EXPECT_EQ(done, weights.size());
  EXPECT_EQ(read_file(snapshot.fetch("config.json")), "{}");
  EXPECT_EQ(read_file(repo() / "refs/main"), kCommit);
  EXPECT_THAT(hub.seen("resolve/" + kCommit), SizeIs(2));
  EXPECT_THAT([&] { snapshot.fetch("other"); }, fails_with(ErrorKind::NotFound, "no file other"));
}

TEST_F(Hub, TheTokenGoesToTheHubAndNotToStorage) {
  fetch_weights();
  EXPECT_THAT(hub.seen("org/model"), Each(Field(&FakeHub::Seen::token, "hf_secret")));
  EXPECT_THAT(hub.seen("storage"), ElementsAre(Field(&FakeHub::Seen::token, "")));
}

TEST_F(Hub, FollowsARelativeRedirectWithItsQuery) {
  hub.fault = [](http::Call& call) -> Fault {
    if (call.path().contains("resolve/")) return bare(307, {{"Location", "/moved?etag=%22a%22"}});
    if (call.path() == "/moved" && call.query("etag") == "\"a\"") return http::text_reply("{}");
    return std::nullopt;
  };
  EXPECT_EQ(read_file(open().fetch("config.json")), "{}");
}

TEST_F(Hub, ARedirectToAnotherHostKeepsItsQuery) {
  hub.fault = [](http::Call& call) -> Fault {
    if (call.path().contains("storage") && call.query("signature") != "secret") return bare(403);
    return std::nullopt;
  };
  EXPECT_EQ(fetch_weights(), weights);
}

TEST_F(Hub, ABranchThatMovesMeanwhileMixesNoCommits) {
  Snapshot snapshot = open();
  snapshot.fetch("config.json");
  hub.commit = std::string(40, 'd');
  snapshot.fetch("model.safetensors");
  EXPECT_THAT(hub.seen("revision"), SizeIs(1));
  EXPECT_THAT(hub.seen("resolve/" + kCommit), SizeIs(2));
}

TEST_F(Hub, TheLinkedEtagChecksAFileThatTheListingHasNoHashFor) {
  Json tree = hub.tree();
  tree.back().erase("lfs");
  tree.back().erase("oid");
  hub.fault = [&](http::Call& call) -> Fault {
    if (call.path().contains("tree")) return http::json_reply(tree);
    if (call.path().contains("storage")) return http::text_reply(std::string(weights.size(), 'x'));
    return std::nullopt;
  };
  EXPECT_THAT([&] { fetch_weights(); }, fails_with(ErrorKind::Unavailable, "wrong size or hash"));
}

TEST_F(Hub, ADownloadWaitsAndBacksOffAsAListingDoes) {
  answer("storage", {bare(429, {{"Retry-After", "9"}}), bare(500), bare(408)});
  EXPECT_EQ(fetch_weights(), weights);
  EXPECT_THAT(waits, ElementsAre(9s, 1s, 2s));
}

TEST_F(Hub, ACachedPinnedCommitNeedsNoRequest) {
  fetch_weights();
  const size_t requests = hub.seen().size();
  EXPECT_EQ(read_file(open("org/model@" + kCommit).fetch("model.safetensors")), weights);
  EXPECT_THAT(hub.seen(), SizeIs(requests));
}

TEST_F(Hub, ABranchThatMovesKeepsTheFilesThatDidNotChange) {
  fetch_weights();
  hub.commit = std::string(40, 'd');
  EXPECT_EQ(open().revision(), hub.commit);
  EXPECT_EQ(fetch_weights(), weights);
  EXPECT_THAT(hub.seen("storage"), SizeIs(1));
}

TEST_F(Hub, OfflineOrCutOffItUsesWhatIsCached) {
  fetch_weights();
  always_answer("", bare(503));
  EXPECT_EQ(fetch_weights(), weights);

  const size_t requests = hub.seen().size();
  settings.offline = true;
  EXPECT_THAT([&] { open().fetch("config.json"); },
              fails_with(ErrorKind::NotFound, "HF_HUB_OFFLINE"));
  EXPECT_THAT([&] { open("org/other"); }, fails_with(ErrorKind::NotFound, "HF_HUB_OFFLINE"));
  std::filesystem::remove_all(repo() / "trees");
  EXPECT_EQ(fetch_weights(), weights);
  EXPECT_THAT(hub.seen(), SizeIs(requests));
}

TEST_F(Hub, ResumesWhatAnEarlierRunLeft) {
  leave_partial(weights.substr(0, 1000));
  EXPECT_EQ(fetch_weights(), weights);
  EXPECT_THAT(hub.seen("storage"), ElementsAre(Field(&FakeHub::Seen::range, "bytes=1000-")));
}

TEST_F(Hub, StartsAgainWhenTheRangeIsIgnored) {
  leave_partial(weights.substr(0, 1000));
  answer("storage", {http::text_reply(weights)});
  EXPECT_EQ(fetch_weights(), weights);
  EXPECT_THAT(hub.seen("storage"), SizeIs(1));
}

TEST_F(Hub, ACompletePartialFileIsVerifiedAndFinished) {
  leave_partial(weights);
  EXPECT_EQ(fetch_weights(), weights);
  EXPECT_THAT(hub.seen("storage"), IsEmpty());

  // Where the listing has no size, the server's 416 is what says so.
  std::filesystem::remove_all(repo());
  leave_partial(weights);
  Json tree = hub.tree();
  tree.back().erase("size");
  answer("tree", {http::json_reply(tree)});
  EXPECT_EQ(fetch_weights(), weights);
  EXPECT_THAT(hub.seen("storage"), SizeIs(1));
}

TEST_F(Hub, ADamagedPartialFileOrBlobIsFetchedAgain) {
  leave_partial("not the start of the weights");
  EXPECT_EQ(fetch_weights(), weights);
  write_file(blob(), "cut short");
  EXPECT_EQ(fetch_weights(), weights);
}

TEST_F(Hub, WrongBytesNeverReachTheCache) {
  always_answer("storage", http::text_reply(std::string(weights.size(), 'x')));
  EXPECT_THAT([&] { fetch_weights(); }, fails_with(ErrorKind::Unavailable, "wrong size or hash"));
  EXPECT_TRUE(std::filesystem::is_empty(repo() / "blobs"));
  always_answer("config.json", http::text_reply("[]"));
  EXPECT_THAT([&] { open().fetch("config.json"); }, fails_with(ErrorKind::Unavailable, "hash"));
}

TEST_F(Hub, AnExpiredAddressIsResolvedAgainAndTheFileResumed) {
  answer("storage", {broken_off(weights.substr(0, 500)), bare(403)});
  EXPECT_EQ(fetch_weights(), weights);
  EXPECT_THAT(hub.seen("resolve"), SizeIs(3));
  EXPECT_EQ(hub.seen("storage").back().range, "bytes=500-");
}

TEST_F(Hub, ASilentServerIsLeftAndAskedAgain) {
  settings.silence_limit = 3s;
  hub.fault = [&, first = true](http::Call& call) mutable -> Fault {
    if (!call.path().contains("storage") || !std::exchange(first, false)) return std::nullopt;
    return http::Reply{.stream = [&](const http::Send& send) {
      send(weights.substr(0, 500));
      while (!call.client_gone()) std::this_thread::sleep_for(10ms);
    }};
  };
  EXPECT_EQ(fetch_weights(), weights);
  EXPECT_EQ(hub.seen("storage").back().range, "bytes=500-");
}

TEST_F(Hub, OnlyFailuresWithoutProgressUseUpTheAttempts) {
  std::vector<http::Reply> trickle(10);
  for (size_t i = 0; i < trickle.size(); ++i) {
    trickle[i] = broken_off(weights.substr(i * 9, 9), i == 0 ? 200 : 206);
  }
  answer("storage", trickle);
  EXPECT_EQ(fetch_weights(), weights);

  std::filesystem::remove_all(repo());
  always_answer("storage", broken_off(weights.substr(0, 9)));
  EXPECT_THAT([&] { fetch_weights(); }, fails_with(ErrorKind::Unavailable, "after 6 tries"));
  EXPECT_EQ(read_file(partial()), weights.substr(0, 9));
}

TEST_F(Hub, WaitsAsLongAsAskedAndOtherwiseBacksOff) {
  answer("revision", {bare(408), bare(504), bare(429, {{"RateLimit", "\"api\";r=0;t=55"}}),
                      bare(429, {{"Retry-After", "7"}})});
  EXPECT_EQ(open().revision(), kCommit);
  EXPECT_THAT(waits, ElementsAre(500ms, 1s, 55s, 7s));
}

TEST_F(Hub, ARefusalIsNotRetriedAndSaysTheWayOut) {
  EXPECT_THAT([&] { open("org/typo"); }, fails_with(ErrorKind::NotFound, "or it is private"));
  EXPECT_THAT(hub.seen(), SizeIs(1));
  answer("revision", {bare(404, {{"X-Error-Code", "RevisionNotFound"}})});
  EXPECT_THAT([&] { open("org/model@v9"); }, fails_with(ErrorKind::NotFound, "commit 'v9'"));
  answer("revision",
         {bare(401, {{"X-Error-Message", "Invalid credentials in Authorization header"}})});
  EXPECT_THAT([&] { open(); }, fails_with(ErrorKind::Denied, "does not accept the token"));
  always_answer("", bare(403));
  EXPECT_THAT([&] { open(); }, fails_with(ErrorKind::Denied, "check the spelling"));
  always_answer("resolve", bare(401, {{"X-Error-Code", "GatedRepo"}}));
  EXPECT_THAT([&] { fetch_weights(); }, fails_with(ErrorKind::Denied, "accept its licence"));
  EXPECT_THAT(waits, IsEmpty());
}

TEST_F(Hub, FollowsAPagedListing) {
  http::Reply first = http::json_reply(Json::array({hub.tree()[1]}));
  first.headers.emplace_back("Link", "<?cursor=2>; rel=\"next\"");
  answer("tree", {first, http::json_reply(Json::array({hub.tree()[2]}))});
  EXPECT_THAT(open().files(), ElementsAre(Field(&ModelFile::name, "config.json"),
                                          Field(&ModelFile::name, "model.safetensors")));
}

TEST_F(Hub, RefusesANameThatLeadsOutOfTheSnapshot) {
  for (const char* name : {"../../escape", "/absolute", "a/../../b"}) {
    hub.files = {{name, "x"}};
    EXPECT_THAT([&] { open(); }, fails_with(ErrorKind::Invalid, "lead out of its folder"));
  }
}

TEST_F(Hub, WorksWithAMirrorThatLacksTheTreeOrTheWholeApi) {
  hub.files["model.safetensors.index.json"] = R"({"weight_map": {"w": "part-1.safetensors"}})";
  hub.files["part-1.safetensors"] = "shard";
  for (const char* missing : {"/tree/", "/api/"}) {
    std::filesystem::remove_all(repo());
    always_answer(missing, bare(404));
    Snapshot snapshot = open();
    EXPECT_EQ(snapshot.revision(), kCommit);
    ASSERT_THAT(snapshot.files(), SizeIs(4));
    EXPECT_EQ(snapshot.find("part-1.safetensors")->hash, sha256("shard"));
    EXPECT_EQ(snapshot.find("config.json")->size, 2);
    EXPECT_EQ(read_file(snapshot.fetch("part-1.safetensors")), "shard");
  }
}

TEST_F(Hub, FindsATrainedHeadOnAMirrorThatServesOnlyFiles) {
  hub.files = {{"head.json", "{}"}, {"head.safetensors", "weights"}};
  hub.fault = [](http::Call& call) -> Fault {
    return call.path().contains("/head.") ? Fault() : bare(404);
  };
  EXPECT_THAT(open().files(), ElementsAre(Field(&ModelFile::name, "head.json"),
                                          Field(&ModelFile::name, "head.safetensors")));
}

TEST_F(Hub, AFileTooLargeForTheDiskIsRefusedBeforeItStarts) {
  Json tree = hub.tree();
  tree.back()["size"] = uint64_t{1} << 62U;
  answer("tree", {http::json_reply(tree)});
  EXPECT_THAT([&] { fetch_weights(); }, fails_with(ErrorKind::Unavailable, "make room"));
  EXPECT_THAT(hub.seen("resolve"), IsEmpty());
}

TEST_F(Hub, AFailureOnOurSideIsPassedOnAndNotRetried) {
  const auto full = [](uint64_t, uint64_t) { throw Error(ErrorKind::Unavailable, "disk is full"); };
  EXPECT_THAT([&] { open().fetch("model.safetensors", full); },
              fails_with(ErrorKind::Unavailable, "disk is full"));
  EXPECT_THAT(waits, IsEmpty());
}

TEST_F(Hub, SeveralFetchesOfOneFileDownloadItOnce) {
  {
    std::vector<std::jthread> threads(4);
    for (auto& thread : threads) {
      thread = std::jthread([&] { EXPECT_EQ(fetch_weights(), weights); });
    }
  }
  EXPECT_THAT(hub.seen("storage"), SizeIs(1));
}

TEST_F(Hub, AStopEndsAFetchAtOnce) {
  std::stop_source stop;
  Snapshot snapshot(parse_repo("org/model"), settings, stop.get_token());
  EXPECT_THAT(
      [&] { snapshot.fetch("model.safetensors", [&](auto, auto) { stop.request_stop(); }); },
      fails_with(ErrorKind::Unavailable, "was stopped"));
}

}  // namespace
}  // namespace paddock::hub
