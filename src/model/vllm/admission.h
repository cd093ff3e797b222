#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <stop_token>

#include "domain/protocol/tenants/tenant.h"

namespace paddock::vllm {

// Decides when a call may go to vLLM, which knows nothing of tenants and would let one flood hold
// up all others. Once `capacity` sequences are there, only a group below its equal share gets more
// in, and whoever holds the least goes first. Any thread may call. It must outlive its tickets.
class Admission {
 private:
  struct Call {
    protocol::Tenant tenant;
    int sequences = 0;
    bool is_admitted = false;
    int64_t priority = 0;
    std::condition_variable_any admitted;
  };

 public:
  class Ticket {
   public:
    Ticket(Admission& admission, std::list<Call>::iterator call)
        : admission_(admission), call_(call) {}
    Ticket(const Ticket&) = delete;
    Ticket& operator=(const Ticket&) = delete;
    ~Ticket() { admission_.leave(call_); }

    // False if a stop is requested first.
    bool wait(const std::stop_token& stop);
    bool is_admitted() const;

    // For vLLM's own queue, where the lowest starts first and is the last to lose its KV memory.
    // It rises with what the group has sent, as in start-time fair queueing. Ask once admitted.
    int64_t priority() const { return call_->priority; }

   private:
    Admission& admission_;
    std::list<Call>::iterator call_;
  };

  struct Load {
    int running = 0;  // calls
    int waiting = 0;
  };

  explicit Admission(int capacity) : capacity_(capacity) {}

  // It hears the load now and after every change, and must not call back.
  void watch(std::function<void(Load)> on_load);

  int capacity() const { return capacity_; }

  // Joins the queue. The ticket holds its place, and then its sequences, until it is destroyed.
  std::unique_ptr<Ticket> enter(const protocol::Tenant& tenant, int sequences);

 private:
  struct Group {
    int calls = 0;  // running or waiting
    int held = 0;   // sequences
    std::map<std::string, int> held_by_member;
    int64_t next_priority = 0;
  };

  void leave(std::list<Call>::iterator call);
  void admit_what_fits();
  void admit(Call& call);
  void report_load() const;

  const int capacity_;
  mutable std::mutex mutex_;
  std::list<Call> calls_;  // in order of arrival
  std::map<std::string, Group> groups_;
  int held_ = 0;
  std::function<void(Load)> on_load_ = [](Load) {};
};

}  // namespace paddock::vllm
