// The little that the kernels need of Highway's library, for an emulated CPU that has every
// feature.

#include <hwy/targets.h>

namespace hwy {
namespace {

int64_t selected_targets = ~int64_t{0};

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are Highway's
int64_t SupportedTargets() { return selected_targets; }

ChosenTarget& GetChosenTarget() {
  static ChosenTarget chosen;
  return chosen;
}

void SetSupportedTargetsForTest(int64_t targets) {
  selected_targets = targets;
  GetChosenTarget().DeInit();
}
// NOLINTEND(readability-identifier-naming)

}  // namespace hwy
