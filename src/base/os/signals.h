#pragma once

#include "base/clock.h"
#include "base/os/pipe.h"

namespace paddock {

// Call first in main. A closed socket or a file-size limit then fails the write instead of killing
// the process. In a child of Process, it also ends this process as soon as its parent is gone,
// however the parent died.
void prepare_process();

// While one exists, the first SIGINT or SIGTERM is noted here instead of ending the process; a
// second one ends it. Only one may exist at a time. Any thread may wait.
class StopSignal {
 public:
  StopSignal();
  StopSignal(const StopSignal&) = delete;
  StopSignal& operator=(const StopSignal&) = delete;
  ~StopSignal();

  void wait() const;

  // Whether the signal has come by then.
  bool wait_for(Seconds timeout) const;
  bool received() const { return wait_for(Seconds(0)); }

 private:
  Pipe pipe_;
};

}  // namespace paddock
