#pragma once

#include "cluster/replication/replica.h"

namespace stoa {

/// An ephemeral node stands for the turn, and another, in the next place of the log, holds writes back.
class ReplicaTurn final : public Turn {
 public:
  ReplicaTurn(ReplicaHost& host, ReplicaPtr replica, QueryControl& control);
  ~ReplicaTurn() override;
  ReplicaTurn(const ReplicaTurn&) = delete;
  ReplicaTurn& operator=(const ReplicaTurn&) = delete;

  void hold_writes() override;

  /// The turn ends with it.
  [[nodiscard]] const MembershipPtr& membership() const { return membership_; }

  /// The index of the place that it holds, if any. An entry that takes the place resets it.
  std::optional<uint64_t> held_index;

 private:
  void let_writes_pass();

  ReplicaHost& host_;
  const ReplicaPtr replica_;
  const MembershipPtr membership_;
  QueryControl& control_;
};

}  // namespace stoa
