#include "jobs/convert/model_kind.h"

#include "base/error.h"
#include "base/strings.h"

namespace paddock::convert {

void require_kind(const ModelFiles& files, ModelKind expected, std::string_view name) {
  const auto head = files.head().transform([](const protocol::Head& each) { return each.kind; });
  const auto refuse = [&](std::string_view fault) {
    fail(ErrorKind::Invalid, "{} ({}) {}", name,
         head ? fmt::format("a {} head", to_string(*head)) : excerpt(files.config().class_name),
         fault);
  };
  const bool scores = head || files.config().is_classifier;
  if (expected == ModelKind::Chat) {
    if (scores) refuse("scores text and cannot write any; give it as a reward model");
  } else if (expected == ModelKind::Backbone) {
    if (files.base() || files.has_adapter_beside()) {
      refuse("cannot be a backbone; name a whole model, with no adapter beside it");
    }
  } else if (!scores) {
    refuse(
        "has no head that scores text; use a ...ForSequenceClassification model, or fit a head "
        "with `paddock train`");
  } else if (expected == ModelKind::Classifier && head == protocol::HeadKind::Judge) {
    refuse("would rank the least safe reply first; fit one with `paddock train reward`");
  } else if (expected == ModelKind::Judge && head == protocol::HeadKind::Reward) {
    refuse("cannot judge; fit one with `paddock train judge`");
  }
}

}  // namespace paddock::convert
