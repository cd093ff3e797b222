#include "server/web/chart.h"

#include "server/web/board_charts.h"

namespace paddock::web {
namespace {

using testing::ElementsAre;

std::vector<std::string> labels_of(const std::vector<double>& values,
                                   Scale::Unit unit = Scale::Unit::Number) {
  std::vector<std::string> labels;
  for (const Tick& tick : Scale(values, unit).ticks()) labels.push_back(tick.label);
  return labels;
}

TEST(Scale, BeginsAndEndsAtRoundNumbers) {
  EXPECT_THAT(labels_of({962, 1131}), ElementsAre("950", "1,000", "1,050", "1,100", "1,150"));
  EXPECT_THAT(labels_of({-0.013, 0.05}), ElementsAre("-0.02", "0.00", "0.02", "0.04", "0.06"));
  EXPECT_EQ(Scale(std::vector<double>{962, 1131}).place(1000), 25);
}

TEST(Scale, HasRoomForOneValueOrNone) {
  EXPECT_EQ(Scale(std::vector<double>{1000}).place(1000), 50);
  EXPECT_EQ(Scale(std::vector<double>{0}).place(0), 50);
  EXPECT_EQ(Scale({}).place(1), 100);
}

TEST(Scale, LabelsHoursAndMidnights) {
  const double evening = seconds_of("2025-05-16T22:10:00+00:00");
  EXPECT_EQ(evening, 1747433400);
  EXPECT_THAT(labels_of({evening, evening + 3 * 3600}, Scale::Unit::Time),
              ElementsAre("22:00", "23:00", "May 17", "01:00", "02:00"));
}

Json row(const char* name, double rating, const Json& price, int group = 0) {
  return {{"display_name", name},
          {"celo_rating", rating},
          {"rating_group", group},
          {"throughput_3p7s", price},
          {"cost_per_1000_replies", price}};
}

std::vector<std::string> frontier_of(const Price& price) {
  const std::vector<Json> rows{
      row("low", 1100, 1), row("middle", 1200, 2),         row("twin", 1150, 2),
      row("high", 900, 3), row("unpriced", 2000, nullptr), row("stranger", 2000, 2, 1)};
  const Json chart = frontier_chart(rows, price);
  std::vector<std::string> names;
  for (const Json& dot : chart["series"].back()["dots"]) names.push_back(dot["label"]);
  return names;
}

TEST(Frontier, HoldsThoseThatNoneBeatsAtBoth) {
  EXPECT_THAT(frontier_of(kThroughput), ElementsAre("middle", "high"));
  EXPECT_THAT(frontier_of(kCost), ElementsAre("low", "middle"));
  EXPECT_TRUE(frontier_chart({}, kCost).is_null());
}

TEST(Chart, DrawsAnIntervalAsABandWithHighValuesOnTop) {
  const Json chart = draw({.series = {{.points = {{0, 50, 0, 100}, {10, 60, 40, 80}}}}});
  EXPECT_EQ(chart["series"][0]["line"], "0,50 100,40 ");
  EXPECT_EQ(chart["series"][0]["band"], "0,0 100,20 100,60 0,100 ");
}

}  // namespace
}  // namespace paddock::web
