#include "model/cpu/layers/mixture.h"

#include <fmt/format.h>

#include <algorithm>

namespace paddock::cpu {
namespace {

// Calls task(group, panel) for one of `shares` parts of a matrix's panels.
template <typename Task>
void for_share(const LinearInput& input, size_t outputs, size_t share, size_t shares,
               const Task& task) {
  const size_t panels = kernels::tiles_in(outputs);
  for (size_t group = 0; group < input.groups(); ++group) {
    for (size_t panel = panels * share / shares; panel < panels * (share + 1) / shares; ++panel) {
      task(group, panel);
    }
  }
}

}  // namespace

Mixture::Mixture(const Loader& loader, const std::string& prefix)
    : shape_(loader.model.architecture().experts),
      router_(loader, load_affine(loader.model, prefix + "ffn_gate_inp", shape_.count,
                                  loader.model.architecture().hidden_size)),
      gains_(find_vector(loader.model, prefix + "ffn_down_exps.scale", shape_.count)) {
  gains_.resize(shape_.count, 1);
  for (int expert = 0; expert < shape_.count; ++expert) {
    experts_.emplace_back(loader, prefix, fmt::format("_exps.{}", expert), shape_.size);
    expert_forms_ = expert_forms_ | experts_.back().input_forms();
  }
}

void Mixture::route(Batch& batch) const {
  batch.expert_scores.reshape(batch.slots.size(), shape_.count);
  router_.apply(batch.input, batch.expert_scores.rows(), kernels::Write::Replace, batch.pool);
  batch.routing.reshape(batch.slots.size(), shape_);
  batch.for_each_token([&](size_t token, int /*thread*/) {
    batch.routing.choose(token, batch.expert_scores.rows()[token]);
  });
  batch.routing.group_by_expert();
}

void Mixture::apply(Batch& batch, const Target& target) const {
  batch.report("ffn_up_exps", batch.input);
  target.clear_if_replaced();
  for (Round rest = batch.routing.chosen_experts(); !rest.empty();) {
    const Round round = rest.first(std::min(rest.size(), batch.experts.size()));
    run(batch, round);
    add_outputs(batch, round, target.rows);
    rest = rest.subspan(round.size());
  }
}

// One expert is too little work to share out, so each loop covers all of the round.
void Mixture::run(Batch& batch, Round round) const {
  batch.pool.for_each(round.size(), [&](size_t index, int /*thread*/) {
    const std::span tokens = batch.routing.tokens_of(round[index]);
    const Linear& down = experts_[round[index]].down();
    Batch::ExpertBuffers& own = batch.experts[index];
    own.input.gather(batch.input, tokens, expert_forms_);
    own.widened.reshape(tokens.size(), down.columns(), batch.observable(down.input_forms()));
    own.output.reshape(tokens.size(), down.outputs());
  });

  const auto shares = static_cast<size_t>(batch.pool.size());
  batch.pool.for_each(round.size() * shares, [&](size_t task, int /*thread*/) {
    const Mlp& expert = experts_[round[task / shares]];
    Batch::ExpertBuffers& own = batch.experts[task / shares];
    for_share(own.input, shape_.size, task % shares, shares, [&](size_t group, size_t panel) {
      expert.widen(own.input, group, panel, own.widened);
    });
  });
  for (size_t index = 0; batch.observer && index < round.size(); ++index) {
    batch.report(fmt::format("ffn_down_exps.{}", round[index]), batch.experts[index].widened);
  }
  batch.pool.for_each(round.size() * shares, [&](size_t task, int /*thread*/) {
    const Linear& down = experts_[round[task / shares]].down();
    const Batch::ExpertBuffers& own = batch.experts[task / shares];
    for_share(own.widened, down.outputs(), task % shares, shares, [&](size_t group, size_t panel) {
      down.write_panel(own.widened, group, panel, {own.output.rows(), kernels::Write::Replace});
    });
  });
}

// A token's experts are added in ascending order, whichever rounds they fall into.
void Mixture::add_outputs(Batch& batch, Round round, const engine::Rows& sums) const {
  batch.for_each_token([&](size_t token, int /*thread*/) {
    for (const Routing::Choice& choice : batch.routing.choices_of(token)) {
      const auto place = std::ranges::find(round, choice.expert);
      if (place == round.end()) continue;
      kernels::add_scaled(batch.experts[place - round.begin()].output.rows()[choice.row],
                          choice.weight * gains_[choice.expert], sums[token].data());
    }
  });
}

}  // namespace paddock::cpu
