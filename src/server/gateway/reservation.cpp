#include "server/gateway/reservation.h"

#include "server/gateway/mesh.h"

namespace paddock::gateway {
namespace {

class StandIn final : public deploy::Service {
 public:
  const deploy::ServiceInfo& info() const override { return info_; }
  std::optional<std::string> ending(Seconds) override { return std::nullopt; }

 private:
  deploy::ServiceInfo info_;
};

class LeasedRoom final : public Reservation {
 public:
  LeasedRoom(Mesh& mesh, std::string name) : mesh_(mesh), name_(std::move(name)) {}
  LeasedRoom(const LeasedRoom&) = delete;
  LeasedRoom& operator=(const LeasedRoom&) = delete;

  ~LeasedRoom() override {
    lease_.reset();
    mesh_.release(name_);
  }

  // Apart from the constructor, so that a wait that fails is cleaned up too.
  bool await(Mesh::Want want) {
    want.submission_id = want.needs.reserved_for = name_;
    lease_ = mesh_.acquire(want);
    return lease_ != nullptr;
  }

 private:
  Mesh& mesh_;
  const std::string name_;
  std::unique_ptr<Mesh::Lease> lease_;
};

}  // namespace

std::unique_ptr<Reservation> reserve_room(Mesh& mesh, Mesh::Want want) {
  auto room = std::make_unique<LeasedRoom>(mesh, want.submission_id + " (a job)");
  if (!room->await(std::move(want))) return nullptr;
  return room;
}

std::unique_ptr<deploy::Service> make_stand_in() { return std::make_unique<StandIn>(); }

}  // namespace paddock::gateway
