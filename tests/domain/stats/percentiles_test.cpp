#include "domain/stats/percentiles.h"

#include <gtest/gtest.h>

namespace paddock::stats {
namespace {

struct PublishedCheck {
  std::vector<double> seconds;
  double mean;
  std::array<double, kReportedPercentiles.size()> percentiles;
};

// Five stress checks as Chaiverse's public logs report them.
const std::vector<PublishedCheck> kPublished = {
    {.seconds = {3.048346519470215, 2.334048271179199, 2.913510799407959, 2.6960296630859375,
                 2.3756401538848877},
     .mean = 2.6735150814056396,
     .percentiles = {2.342366647720337, 2.3506850242614745, 2.36732177734375, 2.4397180557250975,
                     2.5678738594055175, 2.6960296630859375, 2.7830221176147463, 2.8700145721435546,
                     2.9404779434204102, 2.9944122314453123, 3.0213793754577636,
                     3.0429530906677247}},
    {.seconds = {2.033707857131958, 1.8863768577575684, 1.5209670066833496, 1.8774771690368652,
                 1.6575579643249512},
     .mean = 1.7952173709869386,
     .percentiles = {1.5482851982116699, 1.5756033897399901, 1.630239772796631, 1.701541805267334,
                     1.7895094871520996, 1.8774771690368652, 1.8810370445251465, 1.8845969200134278,
                     1.9158430576324463, 1.974775457382202, 2.0042416572570803,
                     2.0278146171569826}},
    {.seconds = {2.467060089111328, 2.162137985229492, 2.203192949295044, 1.9423425197601318,
                 2.1389126777648926},
     .mean = 2.1827292442321777,
     .percentiles = {1.981656551361084, 2.020970582962036, 2.0995986461639404, 2.1435577392578127,
                     2.1528478622436524, 2.162137985229492, 2.178559970855713, 2.1949819564819335,
                     2.255966377258301, 2.3615132331848145, 2.414286661148071, 2.4565054035186766}},
    {.seconds = {3.7608847618103027, 3.4466984272003174, 3.372378349304199, 3.154090642929077,
                 3.3426129817962646},
     .mean = 3.4153330326080322,
     .percentiles = {3.1917951107025146, 3.229499578475952, 3.304908514022827, 3.3485660552978516,
                     3.3604722023010254, 3.372378349304199, 3.4021063804626466, 3.431834411621094,
                     3.5095356941223144, 3.6352102279663088, 3.6980474948883058,
                     3.748317308425903}},
    {.seconds = {2.44149112701416, 2.42016863822937, 2.5528640747070312, 2.020944595336914,
                 2.484133243560791},
     .mean = 2.3839203357696532,
     .percentiles = {2.1007894039154054, 2.1806342124938967, 2.340323829650879, 2.424433135986328,
                     2.4329621315002443, 2.44149112701416, 2.4585479736328124, 2.4756048202514647,
                     2.497879409790039, 2.5253717422485353, 2.5391179084777833, 2.550114841461182}},
};

TEST(Summary, ReproducesPublishedStressChecks) {
  for (const PublishedCheck& check : kPublished) {
    const Summary summary = summarize(check.seconds).value();
    EXPECT_EQ(summary.count, 5);
    EXPECT_DOUBLE_EQ(summary.mean, check.mean);
    for (size_t i = 0; i < kReportedPercentiles.size(); ++i) {
      EXPECT_DOUBLE_EQ(summary.percentiles.at(kReportedPercentiles[i]), check.percentiles[i]);
    }
  }
}

TEST(Summary, OfOneValueIsThatValueThroughout) {
  const Summary summary = summarize({0.25}).value();
  EXPECT_EQ(summary.mean, 0.25);
  for (const auto& [percent, value] : summary.percentiles) EXPECT_EQ(value, 0.25) << percent;
}

TEST(Summary, OfNothingIsAbsentRatherThanZero) { EXPECT_EQ(summarize({}), std::nullopt); }

TEST(Quantile, ReachesBothEnds) {
  const std::vector sorted{1.0, 2.0, 10.0};
  EXPECT_EQ(quantile(sorted, 0), 1);
  EXPECT_EQ(quantile(sorted, 0.75), 6);
  EXPECT_EQ(quantile(sorted, 1), 10);
}

}  // namespace
}  // namespace paddock::stats
