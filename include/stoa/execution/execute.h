#pragma once

#include <functional>
#include <string>
#include <vector>

#include "stoa/base/file_system.h"
#include "stoa/base/query_control.h"
#include "stoa/base/task_pool.h"
#include "stoa/planner/plan.h"

namespace stoa {

class Trace;

/// Where that goes which outgrows the memory limit.
struct SpillPlace {
  FileSystem* files = &posix_file_system();
  std::string_view folder;

  [[nodiscard]] std::unique_ptr<ScratchFile> create_file() const {
    return files->create_scratch_file(std::string(folder));
  }
};

/// What a running plan may use. The caller holds a MemoryScope on the control's account.
struct Resources {
  Workers workers;
  QueryControl& control;
  SpillPlace spill;

  /// Is told of the scans, unless it is null.
  Trace* trace = nullptr;
};

/// The last thing done with a batch of a result, such as sending its bytes: on the query's own thread and in the
/// order of the rows. It may block, and may start parallel work of its own.
using Delivery = std::move_only_function<void()>;

/// Does what can be done with a batch of a result on any thread and in any order, such as formatting it.
using ResultHandler = std::function<Delivery(Batch)>;

/// Runs `plan` to its end in bounded memory, but for what its sorts and aggregations hold. No batch is empty.
void execute(const Plan& plan, const Resources& resources, const ResultHandler& handle);

/// The whole result of `plan`.
[[nodiscard]] std::vector<Batch> collect(const Plan& plan, const Resources& resources);

}  // namespace stoa
