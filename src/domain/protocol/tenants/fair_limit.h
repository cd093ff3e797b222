#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "domain/protocol/tenants/tenant.h"

namespace paddock::protocol {

// A number of places, which one tenant may fill while it is alone. Once they are full, only a
// tenant that holds less than its share gets another, so a flood refuses the flooder. Nobody loses
// a place: the total may pass the limit by a half with two groups, a further third with three, and
// so on. Any thread may call. It must outlive its places.
class FairLimit {
 public:
  class Place {
   public:
    Place(FairLimit& limit, Tenant tenant) : limit_(limit), tenant_(std::move(tenant)) {}
    Place(const Place&) = delete;
    Place& operator=(const Place&) = delete;
    ~Place() { limit_.give_back(tenant_); }

   private:
    FairLimit& limit_;
    Tenant tenant_;
  };

  explicit FairLimit(size_t places) : places_(places) {}

  size_t held() const;
  size_t held_by_users() const;  // and not by checks
  size_t held_by(const std::string& group);
  size_t held_by_member(const Tenant& tenant) const;

  // Null if there is none for this tenant.
  std::unique_ptr<Place> try_take(const Tenant& tenant);

 private:
  struct Group {
    size_t held = 0;
    std::map<std::string, size_t> members;  // what each holds
  };

  bool has_place_for(const Tenant& tenant) const;
  void give_back(const Tenant& tenant);

  const size_t places_;
  mutable std::mutex mutex_;
  size_t held_ = 0;
  size_t held_by_users_ = 0;
  std::map<std::string, Group> groups_;  // those that hold any
};

}  // namespace paddock::protocol
