#pragma once

#include "cluster/replication/replica.h"

namespace stoa {

/// An edit on its way into the log, and what became of it.
struct Proposed {
  Edit edit;
  bool is_committed = false;
  std::exception_ptr failure;
};

/// Commits `edits` as one transaction, but for those that are called off, and sets their outcomes. They are about the
/// same tables, of which `replicas` are the replicated ones; if they are several, they only insert.
void propose(std::span<Proposed* const> edits, std::span<const ReplicaPtr> replicas, ReplicaHost& host);

}  // namespace stoa
