#pragma once

#include <string>
#include <vector>

#include "base/clock.h"
#include "server/store/operations/instances.h"

namespace paddock::lifecycle {

// The workers that this server runs. Any thread may call.
class Fleet {
 public:
  virtual ~Fleet() = default;

  // One entry for each worker and submission that has used it.
  virtual std::vector<store::Instance> instances() const = 0;

  // Stops the workers that no other submission uses, once their requests have ended.
  virtual void release(const std::string& submission_id) = 0;
};

// Makes what runs agree with the database, whichever server changed it, and records what runs.
// For one thread at a time.
class Reconciler {
 public:
  Reconciler(store::Database& database, const Clock& clock, Fleet& fleet);
  Reconciler(const Reconciler&) = delete;
  Reconciler& operator=(const Reconciler&) = delete;
  ~Reconciler();  // withdraws this server's instance rows

  void reconcile();

 private:
  void publish(std::vector<store::Instance> instances);

  store::Database& database_;
  const Clock& clock_;
  Fleet& fleet_;
  std::string server_id_;
  std::vector<store::Instance> published_;
  Time published_at_;
};

}  // namespace paddock::lifecycle
