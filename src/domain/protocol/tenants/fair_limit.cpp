#include "domain/protocol/tenants/fair_limit.h"

namespace paddock::protocol {

std::unique_ptr<FairLimit::Place> FairLimit::try_take(const Tenant& tenant) {
  const std::scoped_lock lock(mutex_);
  if (!has_place_for(tenant)) return nullptr;
  Group& group = groups_[tenant.group];
  ++group.members[tenant.member];
  ++group.held;
  ++held_;
  if (!tenant.is_check) ++held_by_users_;
  return std::make_unique<Place>(*this, tenant);
}

size_t FairLimit::held() const {
  const std::scoped_lock lock(mutex_);
  return held_;
}

size_t FairLimit::held_by(const std::string& group) {
  const std::scoped_lock lock(mutex_);
  const auto found = groups_.find(group);
  return found == groups_.end() ? 0 : found->second.held;
}

size_t FairLimit::held_by_users() const {
  const std::scoped_lock lock(mutex_);
  return held_by_users_;
}

size_t FairLimit::held_by_member(const Tenant& tenant) const {
  const std::scoped_lock lock(mutex_);
  const auto group = groups_.find(tenant.group);
  if (group == groups_.end()) return 0;
  const auto member = group->second.members.find(tenant.member);
  return member == group->second.members.end() ? 0 : member->second;
}

bool FairLimit::has_place_for(const Tenant& tenant) const {
  const auto found = groups_.find(tenant.group);
  if (held_ < places_ || found == groups_.end()) return true;
  const Group& group = found->second;
  const size_t share = places_ / groups_.size();
  if (group.held < share) return true;

  // One member may have taken all of the group's. Members cost little to make, so the places that
  // others get beyond it are bounded too.
  const auto member = group.members.find(tenant.member);
  const bool is_new = member == group.members.end();
  const size_t members = group.members.size() + (is_new ? 1 : 0);
  return group.held < places_ + share && (is_new ? 0 : member->second) < share / members;
}

void FairLimit::give_back(const Tenant& tenant) {
  const std::scoped_lock lock(mutex_);
  Group& group = groups_.at(tenant.group);
  if (--group.members.at(tenant.member) == 0) group.members.erase(tenant.member);
  if (--group.held == 0) groups_.erase(tenant.group);
  --held_;
  if (!tenant.is_check) --held_by_users_;
}

}  // namespace paddock::protocol
