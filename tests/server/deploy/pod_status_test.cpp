#include "server/deploy/kube/pod_status.h"

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "server/deploy/kube/log_cursor.h"
#include "server/deploy/kube/progress_watch.h"
#include "support/errors.h"

namespace paddock::deploy::kube {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

Json waiting_pod(std::string_view reason, std::string_view message) {
  Json pod;
  pod["status"]["containerStatuses"][0]["state"]["waiting"] = {{"reason", reason},
                                                               {"message", message}};
  return pod;
}

TEST(PodStatus, WorkIsQueuedOnlyWhileNoneOfItsPodsHasANode) {
  const Json queued = R"({
    "spec": {"containers": [{"resources": {"limits": {"amd.com/gpu": "1"}}}]},
    "status": {"conditions": [{"type": "PodScheduled", "status": "False",
      "message": "0/1 nodes are available: 1 Insufficient amd.com/gpu. preemption: none"}]}})"_json;
  EXPECT_EQ(awaited_by({queued}, "m"),
            "a free GPU (0/1 nodes are available: 1 Insufficient amd.com/gpu.)");
  EXPECT_EQ(awaited_by({queued, waiting_pod("ContainerCreating", "")}, "m"), "");
}

TEST(PodStatus, APodThatCannotStartFailsUnlessItOnlyLacksItsOwnSecret) {
  const auto check = [](std::string_view reason, std::string_view message) {
    return [=] { awaited_by({waiting_pod(reason, message)}, "m-1"); };
  };
  EXPECT_NO_THROW(check("CreateContainerConfigError", R"(secret "m-1-abc" not found)")());
  EXPECT_THAT(check("CreateContainerConfigError", R"(secret "s3" not found)"),
              fails_with(ErrorKind::Invalid, R"(secret "s3" not found)"));
  EXPECT_THAT(check("ImagePullBackOff", "no such tag"),
              fails_with(ErrorKind::Unavailable, "no such tag"));
}

TEST(PodStatus, AFullQuotaIsWaitedForAndAnAdmissionRuleIsNot) {
  EXPECT_EQ(
      awaited_without_pod("pods is forbidden: exceeded quota: q, requested: nvidia.com/gpu=1"),
      "a free GPU (exceeded quota: q, requested: nvidia.com/gpu=1)");
  EXPECT_EQ(awaited_without_pod("Deployment does not have minimum availability."), "");
  EXPECT_THAT([] { awaited_without_pod("pods is forbidden: no such service account"); },
              fails_with(ErrorKind::Invalid, "no such service account"));
}

TEST(PodStatus, AWorkerThatRanOutOfMemoryIsWorthAnotherTry) {
  const Json service = R"({"status": {"modelStatus": {"transitionStatus": "BlockedByFailedLoad",
    "lastFailureInfo": {"reason": "ModelLoadFailed", "exitCode": 137}}}})"_json;
  EXPECT_THAT([&] { check_model_status(service); },
              fails_with(ErrorKind::Unavailable, "lack of memory"));
}

TEST(PodStatus, AnInitContainerThatFailsIsNamedWithItsLastWords) {
  const Json pod = R"({"status": {"initContainerStatuses": [{"name": "copy-paddock",
    "state": {"waiting": {"reason": "CrashLoopBackOff"}},
    "lastState": {"terminated": {"exitCode": 2, "message": "no such command"}}}]}})"_json;
  EXPECT_THAT([&] { awaited_by({pod}, "m"); }, fails_with(ErrorKind::Invalid, "no such command"));
}

TEST(PodStatus, WhatKServeCannotReconcileFailsAtOnceUnlessItOnlyLostARace) {
  const auto check = [](std::string_view message) {
    Json service;
    service["status"]["conditions"][0] = {
        {"type", "PredictorReady"}, {"reason", "ReconcileFailed"}, {"message", message}};
    return [=] { check_reconciliation(service, {}); };
  };
  EXPECT_THAT(check(R"(no matches for kind "ScaledObject" in version "keda.sh/v1alpha1")"),
              fails_with(ErrorKind::Invalid, "install KEDA"));
  EXPECT_THAT(check("failed calling webhook"), fails_with(ErrorKind::Unavailable, "webhook"));
  EXPECT_NO_THROW(check("the object has been modified; please apply your changes")());

  const Json event{{"reason", "InternalError"}, {"message", "a webhook denied the request"}};
  EXPECT_THAT([&] { check_reconciliation({}, {event}); }, fails_with(ErrorKind::Invalid, "denied"));
  EXPECT_NO_THROW(check_reconciliation({}, {Json{{"reason", "VirtualServiceCRDNotFound"}}}));
}

TEST(PodStatus, EarlierPodsOrAnEarlierRevisionServeWhileAnUpdateIsStuck) {
  Json service = R"({"status": {"address": {"url": "http://m"},
    "conditions": [{"type": "Ready", "status": "False"}]}})"_json;
  const Json ready = R"({"status": {"conditions": [{"type": "Ready", "status": "True"}]}})"_json;
  EXPECT_FALSE(may_serve(service, {waiting_pod("ImagePullBackOff", "")}));
  EXPECT_TRUE(may_serve(service, {waiting_pod("ImagePullBackOff", ""), ready}));
  service["status"]["components"]["predictor"]["latestReadyRevision"] = "m-predictor-00001";
  EXPECT_TRUE(may_serve(service, {}));
}

TEST(LogCursor, OverlappingCutAndRotatedReadingsGiveEachLineOnce) {
  LogCursor cursor;
  EXPECT_THAT(cursor.advance("").output, IsEmpty());
  EXPECT_THAT(cursor.advance("T1 {a}\nT2 noise\nT3 {a}\nT4 {b").output, ElementsAre("{a}", "{a}"));
  EXPECT_EQ(cursor.since(), "T3");
  EXPECT_THAT(cursor.advance("T1 {a}\nT2 no").output, IsEmpty());
  EXPECT_THAT(cursor.advance("T1 {a}\nT2 noise\nT3 {a}\nT4 {b}\n").output, ElementsAre("{b}"));
  const LogCursor::News rotated = cursor.advance("T5 {c}\nT6 last words\n");
  EXPECT_THAT(rotated.output, ElementsAre("{c}"));
  EXPECT_THAT(rotated.errors, ElementsAre("last words"));
}

TEST(ProgressWatch, AWaitIsAnnouncedOnceAndARequestDoesNotJoinIt) {
  std::vector<std::string> heard;
  ProgressWatch patient(
      "it", Seconds(60), Seconds(0),
      ClusterWork{.on_wait = [&](std::string_view what) { heard.emplace_back(what); }});
  for (const char* what : {"", "a GPU (0/1)", "a GPU (0/2)", "", ""}) patient.await(what);
  EXPECT_THAT(heard, ElementsAre("a GPU (0/1)", ""));
  EXPECT_THAT([] { ProgressWatch("it", Seconds(60), Seconds(0), {}).await("a GPU"); },
              fails_with(ErrorKind::Unavailable, "it is waiting for a GPU"));
}

TEST(ProgressWatch, WorkThatHoldsAWorkerDoesNotWaitForEver) {
  ProgressWatch watch("the judge", Seconds(60), Seconds(0),
                      ClusterWork{.on_wait = [](std::string_view) {}, .max_wait = Seconds(0)});
  watch.await("room");
  EXPECT_THAT([&] { watch.await("room"); },
              fails_with(ErrorKind::Unavailable, "the judge waited 0 s for room"));
}

}  // namespace
}  // namespace paddock::deploy::kube
