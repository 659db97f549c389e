#include "cluster/replication/turn.h"

#include <spdlog/spdlog.h>

namespace stoa {

ReplicaTurn::ReplicaTurn(ReplicaHost& host, ReplicaPtr replica, QueryControl& control)
    : host_(host), replica_(std::move(replica)), membership_(replica_->require_membership()), control_(control) {
  ZooKeeper& keeper = *membership_->keeper;
  replica_->await_current(*membership_, &control);
  while (!keeper.succeeds({ZooKeeper::Step::Kind::create_ephemeral, membership_->nodes.turn(), membership_->epoch})) {
    do {
      for (int i = 0; i < 4; ++i) host_.pause(&control);
      if (replica_->membership() != membership_)
        throw Error(ErrorCode::table_is_read_only, "The replica has lost its session with ZooKeeper");
    } while (keeper.get(membership_->nodes.turn()));
  }
  replica_->set_own_turn(true);
}

ReplicaTurn::~ReplicaTurn() {
  replica_->set_own_turn(false);
  try {
    let_writes_pass();
    membership_->keeper->succeeds({ZooKeeper::Step::Kind::remove, membership_->nodes.turn()});
  } catch (...) {
    spdlog::debug("A turn ends with its session: {}", current_error().what());
  }
}

void ReplicaTurn::hold_writes() {
  using Step = ZooKeeper::Step;
  while (!held_index) {
    if (replica_->await_current(*membership_, &control_) == Replica::Progress::held) host_.pause(&control_);
    const uint64_t position = Standing::of(*host_.catalog.store().snapshot(), replica_->table()).position.value();
    const std::array steps{membership_->check_active(), Step{Step::Kind::check, membership_->nodes.entry(position)},
                           Step{Step::Kind::create_ephemeral, membership_->nodes.entry(position + 1)}};
    const Step* refused = membership_->keeper->attempt(steps);
    if (refused == steps.data()) throw Membership::ended();
    if (refused == nullptr) held_index = position + 1;
    control_.check();
  }
}

void ReplicaTurn::let_writes_pass() {
  if (const auto index = std::exchange(held_index, std::nullopt)) {
    membership_->keeper->succeeds({ZooKeeper::Step::Kind::remove, membership_->nodes.entry(*index)});
  }
}

}  // namespace stoa
