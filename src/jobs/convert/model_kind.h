#pragma once

#include <string_view>

#include "jobs/convert/model_files.h"

namespace paddock::convert {

// What a model is wanted for.
enum class ModelKind {
  Chat,
  Classifier,  // a sequence classifier or a reward head
  Judge,       // a sequence classifier or a judge's head
  Scorer,      // any of those three
  Backbone,    // any whole encoder or decoder, to train a head on
};

// Throws Invalid, with the way out, if the model called `name` will not do for that.
void require_kind(const ModelFiles& files, ModelKind expected, std::string_view name);

}  // namespace paddock::convert
