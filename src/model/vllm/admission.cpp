#include "model/vllm/admission.h"

#include <algorithm>
#include <ranges>

namespace paddock::vllm {

bool Admission::Ticket::wait(const std::stop_token& stop) {
  std::unique_lock lock(admission_.mutex_);
  return call_->admitted.wait(lock, stop, [this] { return call_->is_admitted; });
}

bool Admission::Ticket::is_admitted() const {
  const std::scoped_lock lock(admission_.mutex_);
  return call_->is_admitted;
}

std::unique_ptr<Admission::Ticket> Admission::enter(const protocol::Tenant& tenant, int sequences) {
  const std::scoped_lock lock(mutex_);
  const auto call = calls_.emplace(calls_.end(), tenant, sequences);
  ++groups_[tenant.group].calls;
  admit_what_fits();
  report_load();
  return std::make_unique<Ticket>(*this, call);
}

void Admission::watch(std::function<void(Load)> on_load) {
  const std::scoped_lock lock(mutex_);
  on_load_ = std::move(on_load);
  report_load();
}

void Admission::report_load() const {
  const auto running = static_cast<int>(std::ranges::count_if(calls_, &Call::is_admitted));
  on_load_({running, static_cast<int>(calls_.size()) - running});
}

void Admission::leave(std::list<Call>::iterator call) {
  const std::scoped_lock lock(mutex_);
  Group& group = groups_.at(call->tenant.group);
  if (call->is_admitted) {
    held_ -= call->sequences;
    group.held -= call->sequences;
    const std::string& member = call->tenant.member;
    group.held_by_member[member] -= call->sequences;
    if (group.held_by_member[member] == 0) group.held_by_member.erase(member);
  }
  if (--group.calls == 0) groups_.erase(call->tenant.group);
  calls_.erase(call);
  admit_what_fits();
  report_load();
}

void Admission::admit_what_fits() {
  const auto holdings = [this](const Call& call) {
    const Group& group = groups_.at(call.tenant.group);
    const auto member = group.held_by_member.find(call.tenant.member);
    return std::pair(group.held, member == group.held_by_member.end() ? 0 : member->second);
  };
  while (true) {
    auto waiting = calls_ | std::views::filter(std::not_fn(&Call::is_admitted));
    const auto next = std::ranges::min_element(waiting, {}, holdings);
    if (next == waiting.end()) return;
    const int held_by_group = holdings(*next).first;
    const int share = capacity_ / static_cast<int>(groups_.size());
    const bool is_within_share = held_by_group == 0 || held_by_group + next->sequences <= share;
    if (!is_within_share && held_ + next->sequences > capacity_) return;
    admit(*next);
  }
}

void Admission::admit(Call& call) {
  auto running = calls_ | std::views::filter(&Call::is_admitted);
  const auto first = std::ranges::min_element(running, {}, &Call::priority);
  Group& group = groups_.at(call.tenant.group);
  call.priority = std::max(group.next_priority, first == running.end() ? 0 : first->priority);
  group.next_priority = call.priority + call.sequences;

  held_ += call.sequences;
  group.held += call.sequences;
  group.held_by_member[call.tenant.member] += call.sequences;
  call.is_admitted = true;
  call.admitted.notify_one();
}

}  // namespace paddock::vllm
