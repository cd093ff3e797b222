#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/net/http_routes.h"
#include "base/net/memory_budget.h"

// Bounds the memory that an HTTP server's requests take together.
namespace paddock::http {

// A request reserves from these in order. So one that waits holds nothing that those ahead of it
// need, and a slow sender holds no more than it will send.
struct RequestBudgets {
  explicit RequestBudgets(uint64_t bytes);

  MemoryBudget heads;  // longer than usual
  MemoryBudget longest_heads;
  MemoryBudget bodies;    // on their way in
  MemoryBudget work;      // parsed bodies, with all that handlers make of them
  MemoryBudget listings;  // replies to requests without a body
};

// What one request holds. Each method may wait, and throws Busy as MemoryBudget::reserve does.
class RequestMemory {
 public:
  RequestMemory(RequestBudgets& budgets, std::string tenant, std::function<bool()> is_abandoned);
  RequestMemory(const RequestMemory&) = delete;
  RequestMemory& operator=(const RequestMemory&) = delete;
  ~RequestMemory();

  void set_tenant(std::string tenant) { tenant_ = std::move(tenant); }

  // Takes all that is read from the connection, and counts it until `end_head`.
  void count_head(std::string_view bytes);
  void end_head();

  void reserve_body(uint64_t max_bytes);
  void end_body(uint64_t bytes);

  // Adds to one reservation, which takes the place of the body's and the listing's.
  void reserve_work(uint64_t bytes);

  // For a request that has been passed on to a worker. From the first call it holds only what it
  // keeps meanwhile, and `bytes` for the reply. Throws Invalid if so much can never be had.
  void reserve_reply(uint64_t bytes);

  void reserve_listing();
  void end_listing(uint64_t reply_bytes);

 private:
  using Reservation = std::unique_ptr<MemoryBudget::Reservation>;

  RequestBudgets& budgets_;
  std::string tenant_;
  std::function<bool()> is_abandoned_;
  bool is_in_head_ = true;
  uint64_t head_bytes_ = 0;
  uint64_t body_bytes_ = 0;
  uint64_t work_bytes_ = 0;
  std::optional<uint64_t> reply_bytes_;
  Reservation head_;
  Reservation longest_head_;
  Reservation body_;
  Reservation listing_;
  Reservation work_;
};

// A call that came over the network.
class MeteredCall : public Call {
 public:
  virtual RequestMemory& memory() = 0;
};

// RequestMemory::reserve_reply, if the call is metered.
void reserve_reply(Call& call, uint64_t bytes);

}  // namespace paddock::http
