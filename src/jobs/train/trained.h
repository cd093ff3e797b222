#pragma once

#include "domain/protocol/head.h"
#include "model/scoring/trained_head.h"

namespace paddock::train {

struct Trained {
  protocol::Head head;  // what the training alone knows of it: not its backbone, window or command
  scoring::HeadWeights weights;
};

}  // namespace paddock::train
